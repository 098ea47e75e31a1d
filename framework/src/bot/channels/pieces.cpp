#include <algorithm>
#include <string_view>

#include "base/strings.hpp"
#include "bot/channels/styled_text.hpp"

namespace confab::channels {
namespace {

using Span = StyledText::Span;

constexpr std::size_t max_spans = 100;

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

class Splitter {
 public:
  Splitter(const StyledText& whole, std::size_t max_length, const Channel* channel = nullptr)
      : whole_(whole), max_length_(max_length), channel_(channel) {}

  std::vector<StyledText> run() {
    std::vector<StyledText> pieces;
    while (begin_ < whole_.text.size()) {
      StyledText piece = next_that_fits();
      if (!is_blank(piece.text)) pieces.push_back(std::move(piece));
    }
    return pieces;
  }

 private:
  /// Tries ever shorter ones, each on a copy of itself.
  StyledText next_that_fits() {
    for (std::size_t length = max_length_;; length = length * 7 / 8) {
      Splitter trial = *this;
      trial.max_length_ = length;
      const std::size_t end = trial.sensible_end(trial.furthest_end());
      StyledText piece = trial.take(end);
      if (channel_ != nullptr && length > 0 && !channel_->fits(piece)) continue;
      carried_ = std::move(trial.carried_);
      next_ = trial.next_;
      begin_ = std::min(whole_.text.find_first_not_of('\n', end), whole_.text.size());
      return piece;
    }
  }

  /// A link that would leave little room for its words is dropped.
  [[nodiscard]] bool fits(const Span& span) const { return span.detail.size() <= max_length_ / 2; }
  [[nodiscard]] std::size_t weight(const Span& span) const { return fits(span) ? span.detail.size() : 0; }

  [[nodiscard]] std::size_t furthest_end() const {
    std::size_t length = 0;
    for (const Span* span : carried_) length += weight(*span);
    std::size_t next = next_;
    for (std::size_t at = begin_; at < whole_.text.size(); ++at) {
      if (continues_character(whole_.text[at])) continue;
      for (; next < whole_.spans.size() && whole_.spans[next].begin <= at; ++next) length += weight(whole_.spans[next]);
      length += static_cast<unsigned char>(whole_.text[at]) >= 0xF0 ? 2 : 1;
      if (at > begin_ && (length > max_length_ || carried_.size() + next - next_ > max_spans)) return at;
    }
    return whole_.text.size();
  }

  [[nodiscard]] std::size_t sensible_end(std::size_t furthest) const {
    if (furthest == whole_.text.size()) return furthest;
    const std::size_t half = begin_ + (furthest - begin_) / 2;
    const std::string_view latter = std::string_view(whole_.text).substr(half, furthest - half);
    for (const std::string_view seam : {"\n\n", "\n", ". ", "。", " "}) {
      if (const std::size_t found = latter.rfind(seam); found != std::string_view::npos)
        return half + found + seam.size();
    }
    // The middle of an e-mail address would become a mention.
    const bool is_at_sign = whole_.text[furthest] == '@' && !continues_character(whole_.text[furthest - 1]);
    return is_at_sign && furthest > begin_ + 1 ? furthest - 1 : furthest;
  }

  StyledText take(std::size_t end) {
    StyledText piece{.text = whole_.text.substr(begin_, end - begin_)};
    while (piece.text.ends_with('\n')) piece.text.pop_back();
    for (; next_ < whole_.spans.size() && whole_.spans[next_].begin < end; ++next_)
      carried_.push_back(&whole_.spans[next_]);
    for (const Span* span : carried_) {
      const std::size_t from = std::max(span->begin, begin_);
      const std::size_t to = std::min(span->end, begin_ + piece.text.size());
      if (from < to && fits(*span)) piece.spans.push_back({span->style, from - begin_, to - begin_, span->detail});
    }
    std::erase_if(carried_, [end](const Span* span) { return span->end <= end; });
    return piece;
  }

  const StyledText& whole_;
  std::size_t max_length_;
  const Channel* channel_;
  std::size_t begin_ = 0;
  /// The spans that began before `begin_`, and the first of the others.
  std::vector<const Span*> carried_;
  std::size_t next_ = 0;
};

}  // namespace

std::vector<StyledText> split(const StyledText& whole, std::size_t max_length) {
  return Splitter(whole, max_length).run();
}

std::vector<StyledText> split(const StyledText& whole, const Channel& channel) {
  return Splitter(whole, channel.max_length(), &channel).run();
}

}  // namespace confab::channels
