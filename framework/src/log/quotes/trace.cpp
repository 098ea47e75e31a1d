#include "log/quotes/trace.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <boost/crc.hpp>
#include <confab/text.hpp>
#include <functional>
#include <iterator>
#include <nlohmann/json.hpp>

#include "base/strings.hpp"
#include "log/quotes/sought.hpp"
#include "log/search/words.hpp"

namespace confab {
namespace {

using WordDigests = std::vector<std::uint32_t>;

constexpr std::uint32_t weight_bits = 0xF;

/// They are in most facts and most replies. Other languages' small words are short, and so weigh little.
bool is_filler(std::string_view word) {
  static constexpr auto fillers = std::to_array<std::string_view>(
      {"a",    "am",  "an",   "and", "are",   "as",   "at", "be",   "by",  "called", "for",  "from",  "had", "has",
       "have", "he",  "her",  "his", "i",     "in",   "is", "it",   "its", "my",     "name", "named", "of",  "on",
       "s",    "she", "that", "the", "their", "they", "to", "user", "was", "were",   "with", "you",   "your"});
  return std::ranges::binary_search(fillers, word);
}

/// Twenty bits, which many words share, and the weight.
std::uint32_t digest_of_word(std::string_view word) {
  constexpr std::size_t heaviest = 10;
  if (word.size() > 3 && word.ends_with('s')) word.remove_suffix(1);
  boost::crc_32_type crc;
  crc.process_bytes(word.data(), word.size());
  return (crc.checksum() & 0xFFFFF0U) | static_cast<std::uint32_t>(std::min(word.size(), heaviest));
}

bool has_digit(const Word& word) {
  return std::ranges::any_of(word.folded, [](char c) { return c >= '0' && c <= '9'; });
}

/// `also` sees every word.
WordDigests digests_in(std::string_view text, TextKind kind, const std::function<void(const Word&)>& also = {}) {
  WordDigests digests;
  split_words(text, kind, [&](const Word& word) {
    if (also) also(word);
    if (!is_filler(word.folded)) digests.push_back(digest_of_word(word.folded));
    return true;
  });
  std::ranges::sort(digests);
  digests.erase(std::unique(digests.begin(), digests.end()), digests.end());
  return digests;
}

/// Without the white space between them.
std::vector<std::string_view> sentences_of(std::string_view text) {
  std::vector<std::string_view> sentences;
  std::size_t begin = 0;
  for (std::size_t end = 1; end <= text.size(); ++end) {
    const std::string_view sentence = text.substr(begin, end - begin);
    const char last = sentence.back();
    const bool is_over = end == text.size() || last == '\n' ||
                         ((last == '.' || last == '!' || last == '?') && text[end] == ' ') ||
                         sentence.ends_with("。") || sentence.ends_with("！") || sentence.ends_with("？");
    if (!is_over) continue;
    if (!is_blank(sentence)) sentences.push_back(trimmed(sentence));
    begin = end;
  }
  return sentences;
}

struct Sentence {
  std::string_view text;
  WordDigests words;
  /// Those that are hardly there by chance.
  WordDigests marked;
  bool is_code = false;
  bool tells = false;
};

std::vector<Sentence> read_sentences(std::string_view text) {
  std::vector<Sentence> sentences;
  bool is_fenced = false;
  for (const std::string_view said : sentences_of(text)) {
    const bool is_fence = said.starts_with("```") && said.find('`', said.find_first_not_of('`')) == said.npos;
    Sentence sentence{.text = said, .is_code = is_fenced || is_fence};
    sentence.words = digests_in(said, TextKind::message, [&sentence](const Word& word) {
      if (has_digit(word)) sentence.marked.push_back(digest_of_word(word.folded));
    });
    if (sentence.words.size() == 1 && !is_fence) sentence.marked.push_back(sentence.words.front());
    sentences.push_back(std::move(sentence));
    is_fenced = is_fenced != is_fence;
  }
  return sentences;
}

bool is_told_in(const Trace& trace, std::span<const Sentence> sentences, bool was_known) {
  const auto is_held = [sentences](std::uint32_t word) {
    return std::ranges::any_of(sentences,
                               [word](const Sentence& one) { return std::ranges::binary_search(one.words, word); });
  };
  if (std::ranges::none_of(trace.rare, is_held)) return false;
  std::uint32_t held = 0;
  std::uint32_t missing = 0;
  for (const std::uint32_t word : trace.words) (is_held(word) ? held : missing) += word & weight_bits;
  if (held <= missing) return false;
  if (missing == 0 || std::ranges::count_if(trace.words, is_held) > 1) return true;
  return std::ranges::any_of(sentences, [&](const Sentence& one) {
    const WordDigests& enough = was_known && !one.is_code ? one.words : one.marked;
    return std::ranges::find_first_of(enough, trace.words) != enough.end();
  });
}

void mark_telling(std::span<Sentence> sentences, const Trace& trace, bool was_known) {
  for (std::size_t first = 0; first < sentences.size(); ++first) {
    const std::span<Sentence> some = sentences.subspan(first, std::min(trace.sentences, sentences.size() - first));
    if (!is_told_in(trace, some, was_known)) continue;
    for (Sentence& one : some) {
      if (std::ranges::find_first_of(one.words, trace.words) != one.words.end()) one.tells = true;
    }
  }
}

std::vector<std::string_view> telling_sentences(std::string_view text, std::span<const Trace* const> known,
                                                std::span<const Trace* const> later = {}) {
  if (known.empty() && later.empty()) return {};
  std::vector<Sentence> sentences = read_sentences(text);
  for (const Trace* trace : known) mark_telling(sentences, *trace, true);
  for (const Trace* trace : later) mark_telling(sentences, *trace, false);
  std::vector<std::string_view> telling;
  for (const Sentence& one : sentences) {
    if (one.tells) telling.push_back(one.text);
  }
  return telling;
}

/// `sentences` lie within `text`, in order.
std::string with_marks_for(std::string_view text, const std::vector<std::string_view>& sentences) {
  std::string rest;
  std::size_t taken = 0;
  for (const std::string_view sentence : sentences) {
    const auto begin = static_cast<std::size_t>(sentence.data() - text.data());
    rest.append(text, taken, begin - taken).append(forgotten_mark);
    taken = begin + sentence.size();
  }
  rest.append(text, taken);
  return rest;
}

/// With its escapes undone, if it is JSON, so that its words can be found.
std::string words_in_data(const std::string& data) {
  std::string plain = data;
  try {
    plain = dump_json(parse_json(data));
  } catch (const Error&) {
    return plain;
  }
  for (const char* space : {"\\n", "\\t"}) boost::replace_all(plain, space, " ");
  return plain;
}

}  // namespace

Trace Trace::of(std::string_view fact, std::span<const std::string_view> remaining_facts) {
  Trace trace{.words = digests_in(fact, TextKind::query), .sentences = sentences_of(fact).size()};
  trace.rare = trace.words;
  for (const std::string_view other : remaining_facts) {
    const WordDigests shared = digests_in(other, TextKind::message);
    std::erase_if(trace.rare, [&shared](std::uint32_t word) { return std::ranges::binary_search(shared, word); });
  }
  return trace;
}

bool Trace::is_restated_by(std::string_view fact) const {
  return !rare.empty() && std::ranges::includes(digests_in(fact, TextKind::message), rare);
}

bool Trace::is_repeated_by(std::string_view fact) const {
  if (words.empty()) return false;
  if (std::ranges::includes(digests_in(fact, TextKind::message), words)) return true;
  const auto weight_of = [](const WordDigests& some) {
    std::uint32_t sum = 0;
    for (const std::uint32_t word : some) sum += word & weight_bits;
    return sum;
  };
  const WordDigests own = digests_in(fact, TextKind::query);
  return std::ranges::includes(words, own) && 3 * weight_of(own) >= 2 * weight_of(words);
}

TextWords::TextWords(std::string_view text) {
  words_ = digests_in(text, TextKind::message, [&](const Word& word) {
    const bool is_within_sentence = word.begin > 1 && text[word.begin - 1] == ' ' &&
                                    std::string_view(".!?").find(text[word.begin - 2]) == std::string_view::npos;
    const bool has_capital = text[word.begin] >= 'A' && text[word.begin] <= 'Z';
    if ((has_capital && is_within_sentence) || has_digit(word)) names_.push_back(digest_of_word(word.folded));
  });
}

bool TextWords::touches(const Trace& trace) const {
  return std::ranges::any_of(trace.rare,
                             [this](std::uint32_t word) { return std::ranges::binary_search(words_, word); });
}

bool TextWords::names(const Trace& trace) const {
  return std::ranges::find_first_of(names_, trace.rare) != names_.end();
}

bool TextWords::tells(const Trace& trace) const {
  return is_told_in(trace, std::array{Sentence{.words = words_}}, false);
}

std::string without_traces(std::string_view text, std::span<const Trace* const> traces) {
  return with_marks_for(text, telling_sentences(text, traces));
}

bool has_traces(std::string_view text, std::span<const Trace* const> traces) {
  return !telling_sentences(text, traces).empty();
}

std::string Sought::taken_from(std::string_view text) const {
  return with_marks_for(text, telling_sentences(text, known_, later_));
}

bool Sought::is_in(std::string_view text) const { return !telling_sentences(text, known_, later_).empty(); }

bool Sought::is_in_data(const std::string& data) const {
  if (known_.empty() && later_.empty()) return false;
  return is_in(data) || (data.find('\\') != std::string::npos && is_in(words_in_data(data)));
}

}  // namespace confab
