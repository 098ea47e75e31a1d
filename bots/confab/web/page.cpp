#include "web/handlers.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "base/strings.hpp"
#include "web/page_files.hpp"

namespace confab::web {
namespace {

/// With no Trusted Types policy allowed, the browser refuses to make markup or script from any string.
constexpr const char* content_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' blob:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; "
    "trusted-types 'none'";

std::string content_type(std::string_view name) {
  if (name.ends_with(".svg")) return "image/svg+xml";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  return name.ends_with(".js") ? "text/javascript; charset=utf-8" : "text/html; charset=utf-8";
}

bool is_page_part(const PageFile& file) { return file.name.ends_with(".part.html"); }

/// A part takes the place of a comment that holds its name.
std::string with_page_parts(const PageFile& file) {
  std::string content(file.content);
  if (!file.name.ends_with(".html")) return content;
  for (const PageFile& part : page_files()) {
    if (is_page_part(part))
      boost::algorithm::replace_first(content, fmt::format("<!-- {} -->", part.name), part.content);
  }
  return content;
}

Task<> send_file(serve::Call& call, PageFile file, std::string tag) {
  const bool is_known = call.header("if-none-match") == tag;
  Headers headers{{"Cache-Control", "no-cache"},
                  {"ETag", std::move(tag)},
                  {"Content-Security-Policy", content_policy},
                  {"Referrer-Policy", "same-origin"},
                  {"X-DNS-Prefetch-Control", "off"},
                  {"X-Content-Type-Options", "nosniff"}};
  return call.respond_bytes(is_known ? 304 : 200, content_type(file.name), is_known ? "" : with_page_parts(file),
                            std::move(headers));
}

std::string page_path(std::string_view name) {
  if (name == "desk.html") return "/desk";
  return name == "index.html" ? "/" : "/page/" + std::string(name);
}

}  // namespace

void add_page_routes(serve::Routes& routes) {
  for (const PageFile& file : page_files()) {
    if (is_page_part(file)) continue;
    const std::string tag = '"' + digest(with_page_parts(file), 16) + '"';
    routes.add_public("GET", page_path(file.name),
                      [file, tag](serve::Call& call) { return send_file(call, file, tag); });
  }
}

}  // namespace confab::web
