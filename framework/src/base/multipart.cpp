#include <fmt/format.h>

#include <algorithm>
#include <confab/multipart.hpp>
#include <string>

namespace confab {
namespace {

/// Servers disagree on how a quote is escaped, so none is sent.
std::string fit_for_header(std::string_view text) {
  std::string fit(text);
  const auto is_unfit = [](unsigned char byte) { return byte < ' ' || byte == 0x7F || byte == '"' || byte == '\\'; };
  std::ranges::replace_if(fit, is_unfit, '_');
  return fit;
}

}  // namespace

void make_form_post(Environment& environment, HttpRequest& request, const Headers& fields, std::string_view file_field,
                    const Attachment& file) {
  const std::string boundary = fmt::format("confab{:016x}{:016x}", environment.random(), environment.random());
  const auto opening = [&boundary](std::string_view name) {
    return fmt::format("--{}\r\nContent-Disposition: form-data; name=\"{}\"", boundary, fit_for_header(name));
  };
  std::string body;
  for (const auto& [name, value] : fields) body += fmt::format("{}\r\n\r\n{}\r\n", opening(name), value);
  body += fmt::format("{}; filename=\"{}\"\r\nContent-Type: {}\r\n\r\n", opening(file_field), fit_for_header(file.name),
                      file.media_type.empty() ? "application/octet-stream" : fit_for_header(file.media_type));
  const std::string ending = fmt::format("\r\n--{}--\r\n", boundary);
  body.reserve(body.size() + file.bytes->size() + ending.size());
  body.append(*file.bytes).append(ending);

  request.method = "POST";
  request.headers.emplace_back("Content-Type", "multipart/form-data; boundary=" + boundary);
  request.body = std::move(body);
}

}  // namespace confab
