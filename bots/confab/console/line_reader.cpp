#include "console/line_reader.hpp"

#include <utility>

namespace confab {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
/// What a line may hold that does not count against the limit: the mark and a CR.
constexpr std::size_t framing_bytes = byte_order_mark.size() + 1;

}  // namespace

std::string_view without_byte_order_mark(std::string_view text) {
  return text.starts_with(byte_order_mark) ? text.substr(byte_order_mark.size()) : text;
}

LineReader::LineReader(Environment& environment, const std::filesystem::path& file, std::size_t max_bytes)
    : input_(environment, file), max_bytes_(max_bytes) {}

Task<std::optional<Line>> LineReader::next() {
  while (!ended_) {
    if (std::optional<Line> line = take_from_piece()) co_return line;
    piece_ = co_await input_.read();
    ended_ = piece_.empty();
  }
  if (partial_.empty()) co_return std::nullopt;
  co_return finish_line();
}

std::optional<Line> LineReader::take_from_piece() {
  while (!piece_.empty()) {
    const std::string_view part = piece_.substr(0, piece_.find('\n'));
    const bool ends_line = part.size() < piece_.size();
    const std::size_t taken = part.size() + (ends_line ? 1 : 0);
    piece_.remove_prefix(taken);
    position_ += taken;

    if (skipping_) {
      skipping_ = !ends_line;
    } else if (partial_.size() + part.size() > max_bytes_ + framing_bytes) {
      std::string().swap(partial_);
      skipping_ = !ends_line;
      return Line{.number = ++lines_, .too_long = true};
    } else {
      partial_ += part;
      if (ends_line) return finish_line();
    }
  }
  return std::nullopt;
}

Line LineReader::finish_line() {
  std::string text = std::exchange(partial_, {});
  if (text.ends_with('\r')) text.pop_back();
  // Files that were joined with `cat` have a mark in the middle too.
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  if (text.size() > max_bytes_) return {.number = ++lines_, .too_long = true};
  return {.number = ++lines_, .text = std::move(text)};
}

}  // namespace confab
