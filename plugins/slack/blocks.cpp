#include "blocks.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <vector>

namespace confab::slack {
namespace {

using Span = StyledText::Span;
using Style = StyledText::Style;

/// Rich text is flat: a row of sections, quotes and code blocks, each a row of texts with their styles.
class RichTextWriter {
 public:
  explicit RichTextWriter(const StyledText& content) : text_(content.text) {
    for (const Span& span : content.spans) {
      close_up_to(span.begin);
      open_.push_back(&span);
    }
    close_up_to(text_.size());
    end_part();
  }

  Json parts = Json::array();

 private:
  void close_up_to(std::size_t end) {
    for (; !open_.empty() && open_.back()->end <= end; open_.pop_back()) write_up_to(open_.back()->end);
    write_up_to(end);
  }

  void write_up_to(std::size_t end) {
    std::string_view words = text_.substr(written_, end - written_);
    written_ = end;
    if (words.empty()) return;
    Json element{{"type", "text"}};
    const Span* block = nullptr;
    for (const Span* span : open_) {
      if (span->style == Style::quote || span->style == Style::code_block) block = span;
      if (span->style == Style::bold) element["style"]["bold"] = true;
      if (span->style == Style::italic) element["style"]["italic"] = true;
      if (span->style == Style::struck) element["style"]["strike"] = true;
      if (span->style == Style::code) element["style"]["code"] = true;
      if (span->style == Style::link) element.update({{"type", "link"}, {"url", span->detail}});
    }
    if (block != block_) {
      end_part();
      block_ = block;
      // A part begins a line by itself.
      if (words.starts_with('\n') && (block == nullptr || block->style == Style::quote)) words.remove_prefix(1);
    }
    element["text"] = words;
    if (!words.empty()) elements_.push_back(std::move(element));
  }

  void end_part() {
    if (elements_.empty()) return;
    const char* type = "rich_text_section";
    if (block_ != nullptr) type = block_->style == Style::quote ? "rich_text_quote" : "rich_text_preformatted";
    parts.push_back({{"type", type}, {"elements", std::exchange(elements_, Json::array())}});
  }

  std::string_view text_;
  std::size_t written_ = 0;
  std::vector<const Span*> open_;
  /// The innermost quote or code block of the open part, or null.
  const Span* block_ = nullptr;
  Json elements_ = Json::array();
};

}  // namespace

Json write_blocks(const Outgoing& message) {
  // Slack wants a new id for each version of a block.
  const std::string id = fmt::format("{}.{}", message.key, message.content.text.size());
  Json blocks = Json::array();
  blocks.push_back({{"type", "rich_text"}, {"block_id", id}, {"elements", RichTextWriter(message.content).parts}});
  Json buttons = Json::array();
  for (const Button& button : message.buttons) {
    buttons.push_back({{"type", "button"},
                       {"action_id", button.value},
                       {"value", button.value},
                       {"text", {{"type", "plain_text"}, {"text", shorten(button.label, 75)}}}});
  }
  if (!buttons.empty()) blocks.push_back({{"type", "actions"}, {"elements", std::move(buttons)}});
  return blocks;
}

bool fits_in_message(const StyledText& content) {
  // Slack names no limit, but refuses blocks from about 13,000 characters of JSON. Buttons need room too.
  constexpr std::size_t max_bytes = 10'000;
  return dump_json(RichTextWriter(content).parts).size() <= max_bytes;
}

std::string key_of(const Json& message) {
  const Json& blocks = field(message, {"blocks"});
  const std::string id = blocks.empty() ? "" : text_field(blocks.front(), {"block_id"});
  return id.substr(0, id.find('.'));
}

std::string write_text(std::string_view text) {
  // An edit may have 4,000 bytes, and an escape takes five.
  constexpr std::size_t max_bytes = 750;
  std::string written(shorten(text, max_bytes));
  if (text.size() > max_bytes) written += "…";
  boost::replace_all(written, "&", "&amp;");
  boost::replace_all(written, "<", "&lt;");
  boost::replace_all(written, ">", "&gt;");
  return written;
}

}  // namespace confab::slack
