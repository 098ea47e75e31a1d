#include "extract/extract.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/error.hpp>
#include <confab/text.hpp>
#include <memory>
#include <optional>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "extract/confined_run.hpp"
#include "extract/file_types.hpp"
#include "extract/media_types.hpp"
#include "extract/passages.hpp"
#include "extract/pdf_columns.hpp"
#include "extract/plain_text.hpp"
#include "extract/readers.hpp"

namespace confab::extract {
namespace {

Extracted too_long() {
  return {.fault = fmt::format("it has more text than can be read (the limit is {} MiB); split it into smaller files",
                               limits::document_text_bytes / limits::mib)};
}

Extracted locked() { return {.fault = "it is locked with a password; save a copy without one"}; }

Extracted damaged() { return {.fault = "it is damaged, or not what its name says; open it and save it again"}; }

Extracted lacking(const Package& package) {
  return {.fault = fmt::format("the program that reads {} files is missing; whoever runs this bot can {}",
                               package.reads, how_to_install(package)),
          .may_pass = true};
}

Extracted of_unknown_type(std::string_view media_type) {
  const auto is = [&](std::string_view kind) { return media_type.find(kind) != std::string_view::npos; };
  if (is("image/")) return {.fault = "this type of image cannot be read; save it as JPEG or PNG"};
  if (is("video/")) return {.fault = "a video cannot be read; use its sound alone, or a picture from it"};
  if (is("/zip")) return {.fault = "an archive cannot be read; unpack it, and use the files in it"};
  if (is("presentation") || is("powerpoint")) return {.fault = "slides cannot be read in this form; save them as PDF"};
  return {.fault = "this type of file cannot be read; save it as PDF, Word, Excel, HTML, CSV or plain text"};
}

/// It blocks.
Extracted from_text(std::string_view text, Shape shape) {
  if (text.size() > limits::document_text_bytes) return too_long();
  Extracted extracted{.passages = split_passages(text, shape)};
  if (shape == Shape::pages) extracted.pages = static_cast<std::uint32_t>(std::ranges::count(text, '\f'));
  if (!extracted.passages.empty()) return extracted;
  extracted.fault = extracted.pages > 0 ? "it has no text, and may be a scan; run text recognition (OCR) on it, or use "
                                          "pictures of its pages"
                                        : "it has no text; check that it is the right file";
  return extracted;
}

Extracted from_failure(const Conversion& conversion, const Package& package) {
  const auto says = [&](std::string_view words) { return conversion.complaints.find(words) != std::string::npos; };
  if (conversion.ending == Conversion::Ending::too_much_text) return too_long();
  if (conversion.ending == Conversion::Ending::too_costly) {
    return {.fault = "it unpacks to too much, or is too complex to read; split it into smaller files"};
  }
  if (conversion.ending == Conversion::Ending::late) {
    return {.fault = "reading it took too long; try again, or split it into smaller files", .may_pass = true};
  }
  if (says("ModuleNotFoundError")) return lacking(package);
  if (says("Incorrect password") || says("is encrypted")) return locked();
  return damaged();
}

/// Before it is cut into passages, which might cut a secret in two.
std::string treated(std::string text, Secrets secrets, const Environment& environment) {
  return secrets == Secrets::removed ? environment.redact_content(std::move(text)) : std::move(text);
}

/// Nothing if they cannot be read.
Task<std::optional<std::string>> read_docx_extras(Environment& environment, FileBytes bytes) {
  const Reader reader = reader_of_docx_extras();
  try {
    Conversion extras = co_await run_confined(environment, reader.arguments, bytes, reader.script);
    if (extras.ending == Conversion::Ending::done) co_return std::move(extras.text);
  } catch (const Error& error) {
    if (error.code() != Errc::not_found) throw;
  }
  co_return std::nullopt;
}

Task<Extracted> read_with(Environment& environment, Reader reader, FileBytes bytes, bool is_docx, Secrets secrets) {
  Conversion conversion = co_await run_confined(environment, reader.arguments, bytes, reader.script);
  if (conversion.ending != Conversion::Ending::done) co_return from_failure(conversion, reader.package);

  if (is_docx) {
    const std::optional<std::string> extras = co_await read_docx_extras(environment, bytes);
    if (extras || !is_blank(conversion.text))
      conversion.text += extras.value_or("\n[Any text boxes, headers and footers could not be read.]\n");
  }

  bool has_columns = false;
  if (reader.shape == Shape::pages) {
    co_await environment.workers().run([&] { has_columns = has_prose_in_columns(conversion.text); });
  }
  Conversion ordered;
  if (has_columns) {
    std::erase(reader.arguments, "-layout");
    ordered = co_await run_confined(environment, reader.arguments, bytes, reader.script);
  }

  Extracted extracted;
  co_await environment.workers().run([&] {
    if (has_columns) conversion.text = with_columns_in_order(conversion.text, ordered.text);
    extracted = from_text(treated(std::move(conversion.text), secrets, environment), reader.shape);
  });
  co_return extracted;
}

Task<bool> is_utf8(Environment& environment, const std::string& bytes) {
  bool is_valid = false;
  co_await environment.workers().run([&] { is_valid = valid_utf8(bytes) == bytes; });
  co_return is_valid;
}

/// Gives the failure, if any.
Task<std::optional<Extracted>> convert_to_utf8(Environment& environment, FileBytes& bytes) {
  const Reader reader = reader_of_other_encodings();
  Conversion conversion;
  try {
    conversion = co_await run_confined(environment, reader.arguments, bytes, reader.script);
  } catch (const Error& error) {
    if (error.code() != Errc::not_found) throw;
    co_return lacking(reader.package);
  }
  if (conversion.complaints.find("TypeError") != std::string::npos)
    co_return Extracted{.fault = "its encoding cannot be told; save it as UTF-8"};
  if (conversion.ending != Conversion::Ending::done) co_return from_failure(conversion, reader.package);
  bytes = std::make_shared<const std::string>(std::move(conversion.text));
  co_return std::nullopt;
}

std::optional<Shape> shape_of_text(std::string_view media_type) {
  if (media_type == plain_type) return Shape::lines;
  if (media_type == markdown_type) return Shape::markdown;
  if (media_type == csv_type || media_type == tsv_type) return Shape::rows;
  return std::nullopt;
}

}  // namespace
}  // namespace confab::extract

namespace confab {

Task<Extracted> extract_text(Environment& environment, std::string media_type, FileBytes bytes, Secrets secrets) {
  using namespace extract;
  if (bytes->empty()) co_return Extracted{.fault = "it is empty; check that it was saved"};
  const std::optional<Reader> reader = reader_for(media_type, *bytes);
  const std::optional<Shape> shape = shape_of_text(media_type);
  if (!reader && !shape) co_return of_unknown_type(media_type);
  // catdoc would give any bytes back as text.
  if (media_type == doc_type && !is_compound_file(*bytes)) co_return damaged();
  try {
    if ((shape || media_type == html_type) && !co_await is_utf8(environment, *bytes)) {
      if (std::optional<Extracted> failure = co_await convert_to_utf8(environment, bytes))
        co_return std::move(*failure);
    }
    std::optional<Extracted> extracted;
    co_await environment.workers().run([&] {
      if (shape) extracted = from_text(treated(tidy_text(*bytes), secrets, environment), *shape);
      if (is_locked_office_file(*bytes)) extracted = locked();
      bytes = prepared_for_reader(media_type, std::move(bytes));
    });
    if (extracted) co_return std::move(*extracted);
    if (reader) co_return co_await read_with(environment, *reader, bytes, media_type == docx_type, secrets);
  } catch (...) {
    const Error error = Error::from(std::current_exception());
    if (error.code() == Errc::cancelled) throw;
    if (error.code() == Errc::too_large) co_return too_long();
    if (error.code() == Errc::not_found && reader) co_return lacking(reader->package);
    environment.log(LogLevel::warning, fmt::format("a document could not be read: {}", error.what()));
  }
  co_return Extracted{.fault = "it could not be read on this machine; try again later", .may_pass = true};
}

}  // namespace confab
