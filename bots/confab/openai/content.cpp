#include "openai/content.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <utility>

#include "base/file_tally.hpp"
#include "base/given_files.hpp"
#include "base/strings.hpp"

namespace confab::openai {
namespace {

Image read_image_url(Fields& holder, const char* name) {
  std::string url = holder.required_text(name);
  holder.hint("detail", {R"("auto")"});
  if (url.starts_with("https://") || url.starts_with("http://")) return {.url = std::move(url)};
  for (const std::string_view type : image_types) {
    const std::string start = fmt::format("data:{};base64,", type);
    if (url.starts_with(start) && url.size() > start.size()) return {std::string(type), url.substr(start.size())};
  }
  throw holder.fault(name, "must be an http or https URL, or a base64 data URL of a PNG, JPEG, GIF or WebP image");
}

/// Nothing if it has no `file_id`. `other` is the field that it could have had instead.
std::optional<Attachment> read_file_id(Fields& holder, const char* other, const FilesById& files) {
  const std::optional<std::string> id = holder.text("file_id");
  if (!id) return std::nullopt;
  if (holder.value(other) != nullptr)
    throw holder.fault("file_id", fmt::format("and `{}` exclude each other; send one", other));
  if (!files.contains(*id)) throw holder.fault("file_id", "names no file; upload it to /v1/files");
  holder.hint("detail", {R"("auto")"});
  return files.at(*id);
}

Attachment read_encoded_file(Fields& holder, const char* field, std::string name) {
  const Json& data = holder.required(field);
  Attachment file = data.is_string() ? decode_file(std::move(name), data.get_ref<const std::string&>()) : Attachment();
  if (!file.bytes) throw holder.fault(field, "must be the file in base64, or a data URL with that");
  return file;
}

Attachment read_input_file(Fields& holder, const FilesById& files) {
  if (holder.value("file_url") != nullptr) {
    throw bad_param(holder.path_of("file_url"),
                    "is not supported, since confab fetches nothing; send `file_data`, or upload it to /v1/files",
                    "unsupported_parameter");
  }
  const std::optional<std::string> name = holder.text("filename");
  if (std::optional<Attachment> file = read_file_id(holder, "file_data", files)) {
    file->name = name.value_or(file->name);
    return std::move(*file);
  }
  holder.hint("detail", {R"("auto")"});
  return read_encoded_file(holder, "file_data", name.value_or("file"));
}

Attachment read_recording(Fields& audio) {
  const std::string format = audio.required_text("format");
  if (!is_plain_name(format, 8)) throw audio.fault("format", "must be an extension, such as wav or mp3");
  Attachment file = read_encoded_file(audio, "data", "recording." + format);
  file.media_type = "audio/" + format;
  return file;
}

/// Chat nests each of these in a field that is named as its type.
Part read_nested_part(Fields& part, const std::string& type, const FilesById& files) {
  Fields inner = part.required_object(type == "file" ? "file" : (type == "image_url" ? "image_url" : "input_audio"));
  Part read = type == "image_url" ? Part(read_image_url(inner, "url"))
                                  : Part(type == "file" ? read_input_file(inner, files) : read_recording(inner));
  inner.refuse_rest();
  return read;
}

Part read_part(Fields& part, const FilesById* files) {
  const std::string type = part.required_text("type");
  if (type == "text" || type == "input_text" || type == "output_text") {
    part.pass_over({"annotations", "logprobs", "parsed"});
    return Text{part.required_text("text")};
  }
  if (type == "refusal") return Text{part.required_text("refusal")};
  if (files != nullptr) {
    if (type == "input_image") {
      if (std::optional<Attachment> file = read_file_id(part, "image_url", *files)) return std::move(*file);
      return read_image_url(part, "image_url");
    }
    if (type == "input_file") return read_input_file(part, *files);
    if (type == "image_url" || type == "file" || type == "input_audio") return read_nested_part(part, type, *files);
  }
  throw bad_param(part.path_of("type"),
                  fmt::format("is {}, which is not supported here; send text{}", abbreviated(type, 40),
                              files != nullptr ? ", images or files" : ""),
                  "unsupported_value");
}

}  // namespace

std::vector<Part> read_content(Fields& holder, const char* name, const FilesById* files) {
  if (holder.required(name).is_string()) return {Text{holder.required_text(name)}};
  std::vector<Part> parts;
  FileTally tally;
  for (Fields& part : holder.objects(name)) {
    if (const auto* file = parts.emplace_back(read_part(part, files)).as<Attachment>())
      tally.add(file->name, file->bytes->size());
    part.hint("prompt_cache_breakpoint");
    part.hint("cache_control");
    part.refuse_rest();
  }
  return parts;
}

}  // namespace confab::openai
