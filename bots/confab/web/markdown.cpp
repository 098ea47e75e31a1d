#include "web/markdown.hpp"

#include <cmark-gfm-core-extensions.h>
#include <cmark-gfm.h>

#include <algorithm>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <vector>

#include "base/json_document.hpp"
#include "base/limits.hpp"
#include "base/markdown_cost.hpp"
#include "base/windows_paths.hpp"
#include "web/maths.hpp"

namespace confab::web {
namespace {

constexpr std::size_t max_markdown_bytes = 64 * limits::kib;
constexpr std::size_t plain_block_bytes = 16 * limits::kib;
constexpr int max_depth = 24;

Json element(std::string_view tag, Json children = Json::array()) {
  return {{"tag", tag}, {"children", std::move(children)}};
}

Json leaf(std::string_view tag, std::string text) { return element(tag, Json::array({std::move(text)})); }

std::string flattened(cmark_node* node) {
  const std::unique_ptr<cmark_iter, decltype(&cmark_iter_free)> nodes(cmark_iter_new(node), cmark_iter_free);
  std::string text;
  while (cmark_iter_next(nodes.get()) != CMARK_EVENT_DONE) {
    cmark_node* inner = cmark_iter_get_node(nodes.get());
    text += cmark_node_get_type(inner) == CMARK_NODE_SOFTBREAK ? "\n" : unshielded(cmark_node_get_literal(inner));
  }
  return text;
}

Json convert(cmark_node* node, int depth);

Json children_of(cmark_node* node, int depth) {
  if (depth == max_depth) return Json::array({flattened(node)});
  Json children = Json::array();
  for (cmark_node* child = cmark_node_first_child(node); child != nullptr; child = cmark_node_next(child))
    children.push_back(convert(child, depth + 1));
  return children;
}

/// An image becomes a link too: to load it would tell its host whatever the model put in the address.
Json link(cmark_node* node, Json children) {
  const std::string url = unshielded(cmark_node_get_url(node));
  if (children.empty()) children.push_back(url);
  const bool is_safe = url.starts_with("https://") || url.starts_with("http://") || url.starts_with("mailto:") ||
                       url.starts_with("tel:");
  // Any other address is only shown: a relative one would lead into this server.
  if (!is_safe && !url.empty() && children != Json::array({url})) children.push_back(" (" + url + ")");
  Json json = element(is_safe ? "a" : "span", std::move(children));
  if (is_safe) json["href"] = url;
  return json;
}

Json table_row(cmark_node* node, Json cells) {
  cmark_node* table = cmark_node_parent(node);
  const std::uint8_t* alignments = cmark_gfm_extensions_get_table_alignments(table);
  const std::size_t columns = std::min<std::size_t>(cells.size(), cmark_gfm_extensions_get_table_columns(table));
  for (std::size_t at = 0; at < columns && cells[at].is_object(); ++at) {
    if (cmark_gfm_extensions_get_table_row_is_header(node) != 0) cells[at]["tag"] = "th";
    if (alignments[at] == 'c' || alignments[at] == 'r') cells[at]["align"] = alignments[at] == 'c' ? "center" : "right";
  }
  return element("tr", std::move(cells));
}

Json convert(cmark_node* node, int depth) {
  static const std::map<std::string_view, std::string_view> plain_tags{
      {"paragraph", "p"},       {"block_quote", "blockquote"}, {"item", "li"},     {"emph", "em"},
      {"strong", "strong"},     {"strikethrough", "del"},      {"table", "table"}, {"table_cell", "td"},
      {"thematic_break", "hr"}, {"linebreak", "br"},           {"softbreak", "br"}};
  const std::string_view type = cmark_node_get_type_string(node);
  if (type == "text" || type == "html_inline") return unshielded(cmark_node_get_literal(node));
  if (type == "code") return leaf("code", unshielded(cmark_node_get_literal(node)));
  if (type == "html_block") return leaf("p", unshielded(cmark_node_get_literal(node)));
  if (type == "code_block") {
    Json block = leaf("pre", unshielded(cmark_node_get_literal(node)));
    const std::string info = unshielded(cmark_node_get_fence_info(node));
    if (!info.empty()) block["language"] = info.substr(0, info.find(' '));
    return block;
  }

  Json children = children_of(node, depth);
  if (type == "link" || type == "image") return link(node, std::move(children));
  if (type == "table_row" || type == "table_header") return table_row(node, std::move(children));
  if (type == "heading") return element("h" + std::to_string(cmark_node_get_heading_level(node)), std::move(children));
  if (type == "tasklist") {
    Json item = element("li", std::move(children));
    item["checked"] = cmark_gfm_extensions_get_tasklist_item_checked(node);
    return item;
  }
  if (type == "list") {
    const bool is_ordered = cmark_node_get_list_type(node) == CMARK_ORDERED_LIST;
    Json list = element(is_ordered ? "ol" : "ul", std::move(children));
    if (is_ordered) list["start"] = cmark_node_get_list_start(node);
    return list;
  }
  const auto tag = plain_tags.find(type);
  return element(tag != plain_tags.end() ? tag->second : "span", std::move(children));
}

/// In pieces, so that only the last one changes as the text grows.
Json plain_blocks(std::string_view text) {
  Json blocks = Json::array();
  while (!text.empty()) {
    const std::size_t size = std::max<std::size_t>(shorten(text, plain_block_bytes).size(), 1);
    blocks.push_back(leaf("span", std::string(text.substr(0, size))));
    text.remove_prefix(size);
  }
  return blocks;
}

using MarkdownDocument = std::unique_ptr<cmark_node, decltype(&cmark_node_free)>;

MarkdownDocument parse_document(std::string_view text) {
  cmark_gfm_core_extensions_ensure_registered();
  const std::unique_ptr<cmark_parser, decltype(&cmark_parser_free)> parser(
      cmark_parser_new(CMARK_OPT_VALIDATE_UTF8 | CMARK_OPT_STRIKETHROUGH_DOUBLE_TILDE), cmark_parser_free);
  for (const char* name : {"autolink", "strikethrough", "tasklist"})
    cmark_parser_attach_syntax_extension(parser.get(), cmark_find_syntax_extension(name));
  if (affordable_markdown(text) == Affordable::all)
    cmark_parser_attach_syntax_extension(parser.get(), cmark_find_syntax_extension("table"));
  const std::string shielded = shield_windows_paths(text);
  cmark_parser_feed(parser.get(), shielded.data(), shielded.size());
  return {cmark_parser_finish(parser.get()), cmark_node_free};
}

/// For each line up to the last such, whether it is in a block of code.
std::vector<bool> lines_of_code(cmark_node* document) {
  const std::unique_ptr<cmark_iter, decltype(&cmark_iter_free)> nodes(cmark_iter_new(document), cmark_iter_free);
  std::vector<bool> is_code;
  while (cmark_iter_next(nodes.get()) != CMARK_EVENT_DONE) {
    cmark_node* node = cmark_iter_get_node(nodes.get());
    if (cmark_node_get_type(node) != CMARK_NODE_CODE_BLOCK) continue;
    is_code.resize(static_cast<std::size_t>(std::max(cmark_node_get_start_line(node) - 1, 0)), false);
    is_code.resize(static_cast<std::size_t>(std::max(cmark_node_get_end_line(node), 0)), true);
  }
  return is_code;
}

Json blocks_of(std::string_view text) {
  if (is_json_document(text)) {
    Json block = leaf("pre", std::string(text));
    block["language"] = "json";
    return Json::array({std::move(block)});
  }
  if (text.size() > max_markdown_bytes || affordable_markdown(text) == Affordable::nothing) return plain_blocks(text);
  MarkdownDocument document = parse_document(text);
  Formulas formulas;
  if (Formulas::may_be_in(text)) {
    const std::string rest = formulas.take_out(text, lines_of_code(document.get()));
    if (affordable_markdown(rest) == Affordable::nothing) return plain_blocks(text);
    if (rest != text) document = parse_document(rest);
  }
  Json blocks = children_of(document.get(), 0);
  formulas.put_back(blocks);
  return blocks;
}

}  // namespace

Task<Json> Markdown::parse(std::string text) {
  Gate::Ticket ticket(one_at_a_time_);
  co_await ticket.wait();
  Json blocks;
  co_await workers_.run([&] { blocks = blocks_of(text); });
  co_return blocks;
}

}  // namespace confab::web
