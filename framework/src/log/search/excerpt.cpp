#include "log/search/search.hpp"

#include <algorithm>
#include <confab/text.hpp>
#include <deque>

#include "log/search/words.hpp"

namespace confab {
namespace {

/// An index holds no more of a message than about this.
constexpr std::size_t searched_bytes = std::size_t{1} << 20;
constexpr std::string_view white_space = " \t\r\n\v\f";

/// How many bytes they share, if they may be forms of one word; an index may have matched `allergy` to `allergies`.
std::size_t likeness(std::string_view one, std::string_view other) {
  if (one == other) return one.size() + 1;
  const auto shared = static_cast<std::size_t>(std::ranges::mismatch(one, other).in1 - one.begin());
  return shared >= 3 && shared + 1 >= std::min(one.size(), other.size()) ? shared : 0;
}

/// Longer words count for more, since they tend to be the rarer ones.
std::size_t best_start(std::string_view text, const std::vector<std::string>& words, std::size_t reach_bytes) {
  struct Found {
    std::size_t begin;
    std::size_t word;
    std::size_t likeness;
  };
  std::deque<Found> recent;
  std::vector<std::size_t> scores(words.size());
  std::size_t best = 0;
  std::size_t start = 0;
  split_words(shorten(text, searched_bytes), TextKind::message, [&](const Word& word) {
    const std::size_t known = recent.size();
    for (std::size_t at = 0; at < words.size(); ++at) {
      if (const std::size_t score = likeness(word.folded, words[at])) recent.push_back({word.begin, at, score});
    }
    if (recent.size() == known) return true;
    while (recent.front().begin + reach_bytes < word.begin) recent.pop_front();
    std::ranges::fill(scores, 0);
    for (const Found& found : recent) scores[found.word] = std::max(scores[found.word], found.likeness);
    std::size_t total = 0;
    for (const std::size_t score : scores) total += score;
    if (total > best) {
      best = total;
      start = recent.front().begin;
    }
    return true;
  });
  return start;
}

std::string on_one_line(std::string_view text) {
  std::string line;
  for (const char byte : text) {
    if (white_space.find(byte) == std::string_view::npos) {
      line += byte;
    } else if (!line.empty() && line.back() != ' ') {
      line += ' ';
    }
  }
  if (line.ends_with(' ')) line.pop_back();
  return line;
}

}  // namespace

std::string_view stretch_around(std::string_view text, const std::vector<std::string>& words, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  const std::size_t lead_bytes = max_bytes / 4;
  const std::size_t match = best_start(text, words, max_bytes / 2);
  const std::size_t wanted = std::min(match - std::min(match, lead_bytes), text.size() - max_bytes);
  std::size_t begin = shorten(text, wanted).size();
  const std::size_t first_space = text.substr(begin, std::min(match - begin, lead_bytes)).find_first_of(white_space);
  if (begin > 0 && first_space != std::string_view::npos) begin += first_space;
  std::string_view shown = shorten(text.substr(begin), max_bytes);
  const bool is_cut = begin + shown.size() < text.size();
  const std::size_t space = shown.find_last_of(white_space);
  if (is_cut && space != std::string_view::npos && space > max_bytes - lead_bytes) shown = shown.substr(0, space);
  return shown;
}

std::string excerpt_of(std::string_view text, std::string_view stretch) {
  return (stretch.begin() != text.begin() ? "…" : "") + on_one_line(stretch) + (stretch.end() != text.end() ? "…" : "");
}

}  // namespace confab
