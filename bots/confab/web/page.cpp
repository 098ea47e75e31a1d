#include "web/handlers.hpp"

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

Task<> send_file(serve::Call& call, PageFile file, std::string tag) {
  const bool is_known = call.header("if-none-match") == tag;
  Headers headers{{"Cache-Control", "no-cache"},
                  {"ETag", std::move(tag)},
                  {"Content-Security-Policy", content_policy},
                  {"Referrer-Policy", "same-origin"},
                  {"X-DNS-Prefetch-Control", "off"},
                  {"X-Content-Type-Options", "nosniff"}};
  return call.respond_bytes(is_known ? 304 : 200, content_type(file.name), std::string(is_known ? "" : file.content),
                            std::move(headers));
}

std::string page_path(std::string_view name) {
  if (name == "desk.html") return "/desk";
  return name == "index.html" ? "/" : "/page/" + std::string(name);
}

}  // namespace

void add_page_routes(serve::Routes& routes) {
  for (const PageFile& file : page_files()) {
    routes.add_public(
        "GET", page_path(file.name),
        [file, tag = '"' + digest(file.content, 16) + '"'](serve::Call& call) { return send_file(call, file, tag); });
  }
}

}  // namespace confab::web
