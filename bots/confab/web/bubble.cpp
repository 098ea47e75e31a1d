#include "web/bubble.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string_view>
#include <utility>
#include <vector>

#include "base/strings.hpp"
#include "serve/url_text.hpp"
#include "web/page_files.hpp"

namespace confab::web {
namespace {

std::string_view bubble_file(std::string_view name) {
  const std::vector<PageFile> files = page_files();
  const auto found = std::ranges::find(files, name, &PageFile::name);
  if (found == files.end()) throw Error(Errc::internal, fmt::format("the program was built without {}", name));
  return found->content;
}

/// The modules share one function's scope, so their names must differ, and each `import` must be one line. A site thus
/// loads one file, and can pin it by its digest.
std::string join_bubble() {
  std::string script = "(() => {\n\"use strict\";\n";
  for (const char* name : {"growing.js", "bubble_link.js", "bubble_turns.js", "bubble_panel.js", "bubble.js"}) {
    for (std::string_view line : serve::split(bubble_file(name), '\n')) {
      constexpr std::string_view exported = "export ";
      if (line.starts_with(exported)) line.remove_prefix(exported.size());
      if (!line.starts_with("import ")) script.append(line).push_back('\n');
    }
  }
  return fmt::format("{}startBubble(document.currentScript, {});\n}})();\n", script,
                     dump_json(Json(bubble_file("bubble.css"))));
}

}  // namespace

void add_bubble_route(serve::Routes& routes, std::string pattern) {
  std::string joined = join_bubble();
  std::string digest_tag = '"' + digest(joined, 16) + '"';
  routes.add_public(
      "GET", std::move(pattern), [script = std::move(joined), tag = std::move(digest_tag)](serve::Call& call) {
        const bool is_known = call.header("if-none-match") == tag;
        return call.respond_bytes(
            is_known ? 304 : 200, "text/javascript; charset=utf-8", is_known ? "" : script,
            {{"Cache-Control", "no-cache"}, {"ETag", tag}, {"Cross-Origin-Resource-Policy", "cross-origin"}});
      });
}

}  // namespace confab::web
