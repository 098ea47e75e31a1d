#include "base/markdown_cost.hpp"

#include <algorithm>
#include <cstddef>

namespace confab {
namespace {

/// Each takes about a tenth of a second, or 25 MiB.
constexpr std::size_t most_padded_cells = 100'000;
constexpr std::size_t most_bytes_reread_for_tables = 4'000'000;
constexpr std::size_t most_bytes_rescanned = 20'000'000;
constexpr std::size_t most_bytes_of_links = 8'000'000;

std::size_t count_marks(std::string_view text, std::initializer_list<std::string_view> marks) {
  std::size_t count = 0;
  for (const std::string_view mark : marks) {
    for (std::size_t at = text.find(mark); at != std::string_view::npos; at = text.find(mark, at + 1)) ++count;
  }
  return count;
}

/// Upper bounds on the parser's work. A blank line ends a table, a link's definition and each search for a mark's end,
/// so most of it is counted for each stretch between such lines.
class MarkdownCost {
 public:
  explicit MarkdownCost(std::string_view text) {
    std::size_t start = 0;
    for (std::size_t at = 0; at < text.size(); ++lines_) {
      std::size_t end = at;
      while (end < text.size() && text[end] != '\n' && text[end] != '\r') ++end;
      const std::string_view line = text.substr(at, end - at);
      at = std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size());
      const bool is_empty = line.find_first_not_of(" \t") == std::string_view::npos;
      if (!is_empty) add_line(line, end - line.size() - start);
      if (!is_empty && at < text.size()) continue;
      end_stretch(text.substr(start, at - start));
      start = at;
    }
    // Each use of a definition gets a copy of it, and each line is matched against all open lists and quotes.
    link_bytes_ = longest_definition_ * count_marks(text, {"["});
    rescanned_ += deepest_ * lines_;
  }

  [[nodiscard]] Affordable verdict() const {
    if (rescanned_ > most_bytes_rescanned || link_bytes_ > most_bytes_of_links) return Affordable::nothing;
    const bool has_room = cells_ <= most_padded_cells && reread_ <= most_bytes_reread_for_tables;
    return has_room ? Affordable::all : Affordable::all_but_tables;
  }

 private:
  struct Stretch {
    std::size_t lines = 0;
    std::size_t most_bars = 0;
    /// Lines such as `|--|--|`.
    std::size_t rules = 0;
    /// Where the first line is that may begin a definition.
    std::size_t label = std::string_view::npos;
  };

  /// `offset` is within its stretch.
  void add_line(std::string_view line, std::size_t offset) {
    ++stretch_.lines;
    stretch_.most_bars = std::max(stretch_.most_bars, count_marks(line, {"|"}));
    if (line.find_first_not_of("|:- \t\v\f>") == std::string_view::npos) ++stretch_.rules;
    const std::size_t margin = std::min(line.find_first_not_of(" \t>-+*.)0123456789"), line.size());
    deepest_ = std::max(deepest_, margin);
    if (line.substr(margin).starts_with('[')) stretch_.label = std::min(stretch_.label, offset);
    // A bare address is sought from each such mark to the end of its word.
    while (!line.empty()) {
      const std::string_view word = line.substr(0, line.find(' '));
      if (word.size() > 100) rescanned_ += word.size() * count_marks(word, {"www.", "://", "@"});
      line.remove_prefix(std::min(word.size() + 1, line.size()));
    }
  }

  void end_stretch(std::string_view text) {
    // Each row is padded to the header's width, and at each rule all that is above it is tried as a header.
    cells_ += stretch_.lines * stretch_.most_bars;
    reread_ += stretch_.rules * text.size();
    rescanned_ += count_marks(text, {"<?", "<!", "!["}) * text.size();
    if (text.find("]:", stretch_.label) != std::string_view::npos)
      longest_definition_ = std::max(longest_definition_, text.size() - stretch_.label);
    stretch_ = {};
  }

  Stretch stretch_;
  std::size_t lines_ = 0;
  std::size_t deepest_ = 0;
  std::size_t longest_definition_ = 0;
  std::size_t cells_ = 0;
  std::size_t reread_ = 0;
  std::size_t rescanned_ = 0;
  std::size_t link_bytes_ = 0;
};

}  // namespace

Affordable affordable_markdown(std::string_view text) { return MarkdownCost(text).verdict(); }

}  // namespace confab
