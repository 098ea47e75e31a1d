#include "tokenizer/tokenizer.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <confab/error.hpp>
#include <random>

#include "ranks.hpp"
#include "tokenizer/merger.hpp"

namespace confab::bpe {
namespace {

using Words = std::vector<std::string>;

/// The words of `text`, with a bar after each.
std::string split(Splitting splitting, std::string_view text) {
  std::string words;
  Splitter(splitting).split(text, [&](std::string_view word) { words.append(word).push_back('|'); });
  return words;
}

/// The definition, in quadratic time.
std::size_t count_plainly(const Vocabulary& vocabulary, const std::string& word) {
  if (vocabulary.rank_of(word) != no_rank) return 1;
  Words pieces;
  for (const char byte : word) pieces.emplace_back(1, byte);
  while (true) {
    std::pair<Rank, std::size_t> best{no_rank, 0};
    for (std::size_t at = 0; at + 1 < pieces.size(); ++at)
      best = std::min(best, {vocabulary.rank_of(pieces[at] + pieces[at + 1]), at});
    if (best.first == no_rank) return pieces.size();
    pieces[best.second] += pieces[best.second + 1];
    pieces.erase(pieces.begin() + static_cast<std::ptrdiff_t>(best.second) + 1);
  }
}

void check_refused(const std::string& content, const char* fault) {
  CHECK_THROWS_WITH_AS(parse_rank_file(content), doctest::Contains(fault), Error);
}

TEST_CASE("the pair of the lowest rank is merged first") {
  CHECK(Tokenizer(parse_rank_file(ranks_with({"ab", "cd", "bc"}))).count("abcd") == 2);
  CHECK(Tokenizer(parse_rank_file(ranks_with({"bc", "ab", "cd"}))).count("abcd") == 3);
}

TEST_CASE("a word that is a token counts as one, even if no merges lead to it") {
  const Tokenizer tokenizer(parse_rank_file(ranks_with({"abc"})));
  CHECK(tokenizer.count("abc") == 1);
  CHECK(tokenizer.count("abcabc") == 6);
}

TEST_CASE("merging in strides gives what the definition gives, for any ranks") {
  std::mt19937 random(7);
  const auto letters = [&](std::size_t size, unsigned kinds) {
    std::string text;
    while (text.size() < size) text += static_cast<char>('a' + random() % kinds);
    return text;
  };
  for (unsigned round = 0; round < 300; ++round) {
    const unsigned kinds = 1 + round % 3;
    Vocabulary vocabulary(64);
    for (const char* letter : {"a", "b", "c"}) vocabulary.add(letter);
    for (int token = 0; token < 40; ++token) vocabulary.add(letters(2 + random() % 5, kinds));
    const std::string word = letters(1 + random() % 80, kinds);
    const std::size_t expected = count_plainly(vocabulary, word);
    CAPTURE(round);
    for (const std::size_t stride : {1, 3, 16, 1024}) CHECK(Merger(vocabulary, stride).count(word) == expected);
  }
}

TEST_CASE("each encoding cuts words in its own way") {
  const std::string text = "I'LL see camelCase 12345 a/\n/b  c \n\n d  ";
  CHECK(split(Splitting::cl100k, text) == "I|'LL| see| camelCase| |123|45| a|/\n|/b| | c| \n\n| d|  |");
  CHECK(split(Splitting::o200k, text) == "I'LL| see| camel|Case| |123|45| a|/\n/|b| | c| \n\n| d|  |");
}

TEST_CASE("white space is Unicode's, with U+0085 and without U+180E") {
  CHECK(split(Splitting::o200k, "!\u0085!") == "!|\u0085|!|");
  CHECK(split(Splitting::o200k, "!\u180E!") == "!\u180E!|");
}

TEST_CASE("no run of one kind of character is too long to be split") {
  for (const std::string unit : {"A", "a", " ", "\n", " \n", "!", "\u4E2D", "\u0301"}) {
    std::string text = unit;
    // The patterns step back over capitals and spaces, here more often than PCRE2 allows by default.
    const std::size_t size = unit == "A" || unit == " " ? 12'000'000 : 500'000;
    while (text.size() < size) text += text;
    text += "1";
    for (const Splitting splitting : {Splitting::cl100k, Splitting::o200k}) {
      CAPTURE(unit);
      CHECK(std::ranges::count(split(splitting, text), '|') <= 3);
    }
  }
}

TEST_CASE("an enormous word is counted") {
  CHECK(Tokenizer(parse_rank_file(ranks_with({"aa", "aaaa"}))).count(std::string(1'000'003, 'a')) == 250'002);
}

TEST_CASE("special tokens, NUL and invalid UTF-8 are plain text") {
  const Tokenizer tokenizer(parse_rank_file(ranks_with({})));
  CHECK(tokenizer.count("") == 0);
  CHECK(tokenizer.count("<|endoftext|>") == 13);
  CHECK(tokenizer.count(std::string_view("a\0b", 3)) == 3);
  CHECK(tokenizer.count("a\xFF") == 4);
}

TEST_CASE("a rank file saved with a byte-order mark, CRLF or other last lines reads like a clean one") {
  const std::string clean = ranks_with({"ab"});
  const std::string name = parse_rank_file(clean).name;
  CHECK(parse_rank_file("\xEF\xBB\xBF" + boost::replace_all_copy(clean, "\n", "\r\n")).name == name);
  CHECK(parse_rank_file(clean.substr(0, clean.size() - 1)).name == name);
  CHECK(parse_rank_file(clean + "\n\n").name == name);
  CHECK(parse_rank_file(ranks_with({"ba"})).name != name);
}

TEST_CASE("a damaged rank file is refused with the place of the fault") {
  const std::string start = ranks_with({});
  for (const char* line : {"YWI=", "YWI= x", "YWI= -1", "YWI= 99999999999", "YWI 256", "Y=I= 256", "Y?I= 256"})
    check_refused(start + line, "line 257 is not a token");
  check_refused(start + "YWI= 25", "line 257 is not above");
  check_refused(ranks_with({"ab", "ab"}), "line 258 repeats");
  check_refused(start.substr(start.find('\n')), "no token for the byte 0");
  check_refused("<!DOCTYPE html>\n", "line 1 is not");
  check_refused("", "empty");
}

TEST_CASE("what is not a file is refused without being read") {
  CHECK_THROWS_WITH_AS(read_rank_file("/no/such.tiktoken"), doctest::Contains("no such file"), Error);
  CHECK_THROWS_WITH_AS(read_rank_file("/"), doctest::Contains("not a regular file"), Error);
}

}  // namespace
}  // namespace confab::bpe
