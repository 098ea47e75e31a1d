#include <cmark-gfm-core-extensions.h>
#include <cmark-gfm.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <memory>

#include "base/json_document.hpp"
#include "base/markdown_cost.hpp"
#include "base/strings.hpp"
#include "base/windows_paths.hpp"
#include "bot/channels/styled_text.hpp"

namespace confab::channels {
namespace {

using Style = StyledText::Style;

constexpr std::string_view word_joiner = "\u2060";
constexpr std::size_t max_url_bytes = 1000;
constexpr std::size_t max_indent = 8;
constexpr std::size_t max_column_width = 40;

template <auto release, class T>
auto owned(T* pointer) {
  return std::unique_ptr<T, decltype(release)>(pointer, release);
}

/// Other schemes can mention a user, or open an app.
bool is_linkable(std::string_view url) {
  const auto is_odd = [](unsigned char byte) { return byte <= ' ' || byte == 0x7F; };
  return (url.starts_with("https://") || url.starts_with("http://") || url.starts_with("mailto:")) &&
         url.size() <= max_url_bytes && std::ranges::none_of(url, is_odd);
}

std::size_t count_characters(std::string_view text) {
  return static_cast<std::size_t>(
      std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0) != 0x80; }));
}

std::string lay_out(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::clamp(count_characters(row[column]), widths[column], max_column_width);
  }
  std::string table;
  for (const auto& row : rows) {
    if (!table.empty()) table += '\n';
    for (std::size_t column = 0; column < row.size(); ++column) {
      table += row[column];
      if (column + 1 == row.size()) break;
      table.append(widths[column] - std::min(widths[column], count_characters(row[column])), ' ').append(" | ");
    }
  }
  return table;
}

class Typesetter {
 public:
  void add(const Passage& passage) {
    const std::size_t before = result_.text.size();
    separate(2);
    if (passage.form == Passage::Form::markdown) add_markdown(passage.text);
    if (passage.form == Passage::Form::code) write_code(Style::code_block, passage.text);
    // Some Markdown, such as a link's definition alone, shows as nothing.
    if (result_.text.size() == before) write(passage.text);
  }

  StyledText finish() { return std::move(result_); }

 private:
  struct Open {
    Style style;
    std::string detail;
    /// Its place among the spans, once it has text.
    std::optional<std::size_t> index;
    /// How many of the same style are open within it.
    std::size_t repeats = 0;
  };

  void add_markdown(std::string_view written) {
    if (is_json_document(written)) return write_code(Style::code_block, trimmed(written), "json");
    const Affordable affordable = affordable_markdown(written);
    if (affordable == Affordable::nothing) return write(written);
    const std::string markdown = shield_windows_paths(written);
    cmark_gfm_core_extensions_ensure_registered();
    const auto parser = owned<cmark_parser_free>(cmark_parser_new(CMARK_OPT_STRIKETHROUGH_DOUBLE_TILDE));
    for (const char* extension : {"autolink", "strikethrough"})
      cmark_parser_attach_syntax_extension(parser.get(), cmark_find_syntax_extension(extension));
    if (affordable == Affordable::all)
      cmark_parser_attach_syntax_extension(parser.get(), cmark_find_syntax_extension("table"));
    cmark_parser_feed(parser.get(), markdown.data(), markdown.size());
    const auto document = owned<cmark_node_free>(cmark_parser_finish(parser.get()));
    const auto walk = owned<cmark_iter_free>(cmark_iter_new(document.get()));
    for (cmark_event_type event{}; (event = cmark_iter_next(walk.get())) != CMARK_EVENT_DONE;)
      visit(cmark_iter_get_node(walk.get()), event == CMARK_EVENT_ENTER);
  }

  void visit(cmark_node* node, bool enters) {
    switch (cmark_node_get_type(node)) {
      case CMARK_NODE_TEXT:
      case CMARK_NODE_HTML_INLINE:
        return write(unshielded(cmark_node_get_literal(node)));
      case CMARK_NODE_SOFTBREAK:
      case CMARK_NODE_LINEBREAK:
        return separate(1);
      case CMARK_NODE_CODE:
        return write_code(Style::code, unshielded(cmark_node_get_literal(node)));
      case CMARK_NODE_EMPH:
        return toggle(enters, Style::italic);
      case CMARK_NODE_STRONG:
        return toggle(enters, Style::bold);
      case CMARK_NODE_LINK:
      case CMARK_NODE_IMAGE:
        return visit_link(node, enters);
      case CMARK_NODE_PARAGRAPH:
        return separate(numbers_.empty() ? 2 : 1);
      case CMARK_NODE_HEADING:
        separate(2);
        return toggle(enters, Style::bold);
      case CMARK_NODE_BLOCK_QUOTE:
        separate(2);
        return toggle(enters, Style::quote);
      case CMARK_NODE_LIST:
        return visit_list(node, enters);
      case CMARK_NODE_ITEM:
        return visit_item(node, enters);
      case CMARK_NODE_CODE_BLOCK:
      case CMARK_NODE_HTML_BLOCK:
      case CMARK_NODE_THEMATIC_BREAK:
        return visit_leaf_block(node);
      default:
        return visit_extension(cmark_node_get_type_string(node), enters);
    }
  }

  void visit_link(cmark_node* node, bool enters) {
    const std::string url = unshielded(cmark_node_get_url(node));
    const bool has_words = cmark_node_first_child(node) != nullptr;
    if (is_linkable(url) && rows_.empty()) {
      toggle(enters, Style::link, url);
      if (enters && !has_words) write(url);
    } else if (!enters && !url.empty()) {
      write(fmt::format(" ({})", url));
    }
  }

  void visit_list(cmark_node* node, bool enters) {
    if (!enters) numbers_.pop_back();
    separate(numbers_.empty() ? 2 : 1);
    if (enters) numbers_.push_back(cmark_node_get_list_start(node));
  }

  void visit_item(cmark_node* node, bool enters) {
    is_after_bullet_ = false;
    separate(1);
    if (!enters) return;
    const bool is_numbered = cmark_node_get_list_type(cmark_node_parent(node)) == CMARK_ORDERED_LIST;
    // Spaces that do not break survive in HTML too.
    std::string bullet;
    for (std::size_t level = 1; level < std::min(numbers_.size(), max_indent); ++level) bullet += "\u00A0\u00A0\u00A0";
    write(bullet + (is_numbered ? fmt::format("{}. ", numbers_.back()++) : "• "));
    is_after_bullet_ = true;
  }

  void visit_leaf_block(cmark_node* node) {
    const char* literal = cmark_node_get_literal(node);
    std::string text = literal != nullptr ? unshielded(literal) : "———";
    while (text.ends_with('\n')) text.pop_back();
    separate(numbers_.empty() ? 2 : 1);
    if (const char* fence = cmark_node_get_fence_info(node)) {
      std::string_view language = fence;
      language = language.substr(0, language.find(' '));
      write_code(Style::code_block, text, is_plain_name(language, 32) ? language : "");
    } else {
      write(text);
    }
    separate(numbers_.empty() ? 2 : 1);
  }

  void visit_extension(std::string_view type, bool enters) {
    if (type == "strikethrough") toggle(enters, Style::struck);
    if (enters && (type == "table_header" || type == "table_row")) rows_.emplace_back();
    if (enters && type == "table_cell") rows_.back().emplace_back();
    if (type != "table") return;
    if (!enters) write_code(Style::code_block, lay_out(std::exchange(rows_, {})));
    separate(2);
  }

  /// Line breaks wait for the next text, so that none leads or trails, in the whole or in a span.
  void separate(std::size_t line_breaks) {
    if (!result_.text.empty() && !is_after_bullet_) line_breaks_ = std::max(line_breaks_, line_breaks);
  }

  /// Only the outermost span of a style counts: platforms refuse a quote in a quote, or a link in a link.
  void toggle(bool opens, Style style, std::string_view detail = {}) {
    const auto open = std::ranges::find(open_, style, &Open::style);
    if (open == open_.end()) {
      open_.push_back({style, std::string(detail)});
    } else if (opens) {
      ++open->repeats;
    } else if (open->repeats > 0) {
      --open->repeats;
    } else {
      if (open->index) result_.spans[*open->index].end = result_.text.size();
      open_.erase(open);
    }
  }

  void write_code(Style style, std::string_view code, std::string_view language = {}) {
    toggle(true, style, language);
    write(code, true);
    toggle(false, style);
  }

  void write(std::string_view text, bool is_code = false) {
    if (text.empty()) return;
    if (!rows_.empty()) {
      rows_.back().back() += text;
      return;
    }
    std::string& out = result_.text;
    out.append(std::exchange(line_breaks_, 0), '\n');
    is_after_bullet_ = false;
    for (Open& open : open_) {
      if (open.index) continue;
      open.index = result_.spans.size();
      result_.spans.push_back({.style = open.style, .begin = out.size(), .detail = open.detail});
    }
    for (const char byte : text) {
      const bool is_mention =
          byte == '@' && !is_code && (out.empty() || std::isalnum(static_cast<unsigned char>(out.back())) == 0);
      out += byte;
      if (is_mention) out += word_joiner;
    }
  }

  StyledText result_;
  std::vector<Open> open_;
  /// For each open list, the number of its next item.
  std::vector<int> numbers_;
  /// Of the open table.
  std::vector<std::vector<std::string>> rows_;
  std::size_t line_breaks_ = 0;
  bool is_after_bullet_ = false;
};

}  // namespace

StyledText render(const std::vector<Passage>& passages) {
  Typesetter typesetter;
  for (const Passage& passage : passages) typesetter.add(passage);
  return typesetter.finish();
}

}  // namespace confab::channels
