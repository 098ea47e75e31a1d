#include "entities.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "common/utf16.hpp"

namespace confab::telegram {
namespace {

/// Collects what is to be put between a text's characters.
class Marker {
 public:
  explicit Marker(std::string_view text) : text_(text) {
    for (std::size_t at = 0; at < text.size(); ++at) bytes_.insert(bytes_.end(), utf16_units(text[at]), at);
    bytes_.push_back(text.size());
  }

  void mark(const Json& entity) {
    const Json& offset = field(entity, {"offset"});
    const Json& length = field(entity, {"length"});
    if (!offset.is_number_unsigned() || !length.is_number_unsigned()) return;
    const std::size_t first = std::min(offset.get<std::size_t>(), bytes_.size() - 1);
    const std::size_t begin = bytes_[first];
    const std::size_t end = bytes_[first + std::min(length.get<std::size_t>(), bytes_.size() - 1 - first)];
    const std::string type = text_field(entity, {"type"});
    if (begin == end || (text_.starts_with('/') && type != "text_link")) return;

    const char* break_before = begin == 0 || text_[begin - 1] == '\n' ? "" : "\n";
    const char* break_after = end == text_.size() || text_[end] == '\n' || text_[end - 1] == '\n' ? "" : "\n";
    if (type == "text_link") {
      enclose(begin, end, "[", fmt::format("]({})", text_field(entity, {"url"})));
    } else if (type == "strikethrough") {
      enclose(begin, end, "~~", "~~");
    } else if (type == "code") {
      enclose(begin, end, "`", "`");
    } else if (type == "pre") {
      enclose(begin, end, fmt::format("{}```{}\n", break_before, text_field(entity, {"language"})),
              text_[end - 1] == '\n' ? "```\n" : fmt::format("\n```{}", break_after));
    } else if (type.ends_with("blockquote") && begin >= quoted_until_) {
      quoted_until_ = end;
      for (std::size_t at = text_.find('\n', begin); at < end - 1; at = text_.find('\n', at + 1))
        marks_.push_back({at + 1, 0, "> "});
      enclose(begin, end, fmt::format("{}> ", break_before), break_after);
    }
  }

  std::string marked() {
    std::ranges::sort(marks_, {}, [](const Mark& mark) { return std::pair(mark.at, mark.order); });
    std::string result;
    std::size_t copied = 0;
    for (const Mark& mark : marks_) {
      result.append(text_.substr(copied, mark.at - copied)).append(mark.text);
      copied = mark.at;
    }
    return result.append(text_.substr(copied));
  }

 private:
  struct Mark {
    std::size_t at = 0;
    /// In one place, what ends comes before what begins, and an inner entity ends first.
    std::int64_t order = 0;
    std::string text;
  };

  void enclose(std::size_t begin, std::size_t end, std::string opening, std::string closing) {
    const auto order = static_cast<std::int64_t>(marks_.size()) + 1;
    marks_.push_back({begin, order, std::move(opening)});
    marks_.push_back({end, -order, std::move(closing)});
  }

  std::string_view text_;
  /// For each unit, where its character begins; then the end.
  std::vector<std::size_t> bytes_;
  std::vector<Mark> marks_;
  std::size_t quoted_until_ = 0;
};

}  // namespace

std::string with_entities(std::string_view text, const Json& entities) {
  if (entities.empty()) return std::string(text);
  Marker marker(text);
  for (const Json& entity : entities) marker.mark(entity);
  return marker.marked();
}

Json entity_of(const StyledText::Span& span, std::string_view text) {
  constexpr std::array types{"bold", "italic", "strikethrough", "code", "pre", "blockquote", "text_link"};
  Json entity{{"type", types.at(static_cast<std::size_t>(span.style))},
              {"offset", utf16_length(text.substr(0, span.begin))},
              {"length", utf16_length(text.substr(span.begin, span.end - span.begin))}};
  if (!span.detail.empty()) entity[span.style == StyledText::Style::link ? "url" : "language"] = span.detail;
  return entity;
}

}  // namespace confab::telegram
