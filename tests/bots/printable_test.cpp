#include "console/printable.hpp"

#include <doctest/doctest.h>

#include <confab/text.hpp>
#include <nlohmann/json.hpp>
#include <random>
#include <string>
#include <vector>

#include "console/style.hpp"

namespace confab {
namespace {

TEST_CASE("printable keeps ordinary text, newlines and tabs") {
  const std::string text = "naïve\t[31m 中文 👩‍👩‍👧 שלום\n";
  CHECK(printable(text) == text);
}

TEST_CASE("printable removes escape sequences whole") {
  CHECK(printable("a\033[31;1mb\033[0m") == "ab");
  CHECK(printable("a\033]0;title\007b") == "ab");
  CHECK(printable("a\033]52;c;Zm9v\033\\b") == "ab");
  CHECK(printable("a\033(Bb\033cc") == "abc");
  CHECK(printable("a\u009B2Jb") == "ab");
}

TEST_CASE("printable removes lone controls and bidirectional overrides") {
  CHECK(printable(std::string("a\0b\bc\r\nd\x7F", 9)) == "abc\nd");
  CHECK(printable("a\u0085b\u202Ec\u202C\u2066d\u2069") == "abcd");
}

TEST_CASE("a raw C1 byte becomes a replacement character") { CHECK(printable("a\x9Bz") == "a\uFFFDz"); }

TEST_CASE("an unfinished sequence hides no more than its line") {
  CHECK(printable("a\033]0;never ended\nb") == "a\nb");
  CHECK(printable("a\033[12\nb") == "a\nb");
  CHECK(printable("a\033é") == "aé");
}

TEST_CASE("no control survives any text, however it is split") {
  const std::vector<std::string> controls{"\033", "\007", "\r", "\b", "\u009B", "\u009C", "\u009D", "\x7F"};
  std::vector<std::string> alphabet{"[", "]", "P", "\\", "(", "1", ";", "m", "é", "\n", " "};
  alphabet.insert(alphabet.end(), controls.begin(), controls.end());
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string whole;
    std::string streamed;
    PrintableStream stream;
    for (int length = 0; length < 16; ++length) {
      const std::string& piece = alphabet[random() % alphabet.size()];
      whole += piece;
      streamed += stream.feed(piece);
    }
    REQUIRE(streamed == printable(whole));
    for (const std::string& control : controls) REQUIRE(streamed.find(control) == std::string::npos);
  }
}

TEST_CASE("printable_line joins lines and cuts between characters") {
  CHECK(printable_line("  a\n\n\033[1mb\tc \n", 5) == "a b c");
  CHECK(printable_line("éééé", 3) == "ééé…");
}

TEST_CASE("printable_json keeps the value and leaves nothing for printable to remove") {
  const Json value = {{"text", "a\033[1m\u009B\x7F\u202Eé\u202C"}};
  const std::string line = printable_json(dump_json(value));
  CHECK(printable(line) == line);
  CHECK(parse_json(line) == value);
}

TEST_CASE("rows are counted as a terminal wraps them") {
  CHECK(rows_descended("abcd", 4) == 0);
  CHECK(rows_descended("abcde", 4) == 1);
  CHECK(rows_descended("abcd\n", 4) == 1);
  CHECK(rows_descended("a\n\nb", 4) == 2);
  CHECK(rows_descended("\tabc", 10) == 1);
}

}  // namespace
}  // namespace confab
