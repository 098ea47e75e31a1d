#include <doctest/doctest.h>

#include <confab/text.hpp>
#include <nlohmann/json.hpp>
#include <random>

#include "base/json_writer.hpp"
#include "base/redactor.hpp"
#include "base/time.hpp"
#include "base/tokens.hpp"
#include "log/transcript/record.hpp"
#include "unit/random_history.hpp"

namespace confab::testing {
namespace {

using namespace std::chrono_literals;

TEST_CASE("invalid bytes become U+FFFD, wherever they are") {
  CHECK(valid_utf8("a\xFF"
                   "b") == "a\uFFFDb");
  CHECK(valid_utf8("a\xF0\x9F") == "a\uFFFD");
  CHECK(valid_utf8("\xED\xA0\x80!") == "\uFFFD!");
  CHECK(valid_utf8("é😀") == "é😀");
}

TEST_CASE("no cut splits a character or passes its limit") {
  CHECK(shorten("ab😀", 4) == "ab");
  std::string text;
  for (int i = 0; i < 50; ++i) text += "aé日😀";
  for (std::size_t limit = 0; limit < text.size(); ++limit) {
    const std::string cut = excerpt(text, limit);
    CHECK(cut.size() <= limit);
    CHECK(valid_utf8(cut) == cut);
  }
}

TEST_CASE("any bytes, once made valid, survive being written as JSON") {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string bytes(random() % 60, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    const std::string text = valid_utf8(bytes);
    std::string json;
    append_json_string(json, text);
    REQUIRE(parse_json(json) == text);
  }
}

TEST_CASE("a byte is escaped wherever it stands in a name or a text") {
  for (std::size_t size = 1; size <= 50; ++size) {
    for (std::size_t at = 0; at < size; ++at) {
      for (const char byte : {'\0', '\x1f', ' ', '"', '\\', '\n', '\x7f'}) {
        std::string text(size, 'a');
        text[at] = byte;
        const Json expected = {{text, text}, {"é" + text, "é" + text}};
        JsonWriter out;
        out.begin_object().field(text, text).field("é" + text, "é" + text).end_object();
        REQUIRE(out.take() == dump_json(expected));
      }
    }
  }
}

TEST_CASE("JSON is refused past its depth, though not for brackets in strings") {
  CHECK(parse_json(std::string(128, '[') + std::string(128, ']')).is_array());
  CHECK_THROWS_WITH(parse_json(std::string(129, '[') + std::string(129, ']')), doctest::Contains("128 levels"));
  CHECK_THROWS_WITH(parse_json(std::string(100000, '[')), doctest::Contains("128 levels"));
  CHECK(parse_json("\"\\\"" + std::string(200, '[') + '"').is_string());
  CHECK_THROWS_WITH(parse_json(R"({"key": "sk-secret)"), doctest::Contains("invalid JSON"));
}

TEST_CASE("times and durations read as people write them") {
  const Time time = std::chrono::sys_days(std::chrono::year(2026) / 3 / 1) + 9h + 30min;
  CHECK(format_time(time + 250ms) == "2026-03-01T09:30:00.250Z");
  CHECK(format_time(Time(-1ms)) == "1969-12-31T23:59:59.999Z");
  CHECK(format_time(std::chrono::sys_days(std::chrono::year(12) / 1 / 1)) == "0012-01-01T00:00:00.000Z");
  CHECK(format_time(std::chrono::sys_days(std::chrono::year(12026) / 1 / 1)) == "12026-01-01T00:00:00.000Z");
  for (const char* text :
       {"2026-03-01T09:30:00.000Z", "2026-03-01T09:30:00Z", "2026-03-01 09:30", "2026-03-01T11:30:00+02:00",
        "2026-03-01T09:30:00.000000400Z", "2026-03-01 04:30:00 -0500"}) {
    CAPTURE(text);
    CHECK(parse_time(text) == time);
  }
  CHECK_FALSE(parse_time("2026-02-30T09:30:00.000Z"));
  CHECK_FALSE(parse_time("01/02/2026"));
  CHECK_FALSE(parse_time("2026-03-01T09:30:a"));
  CHECK_FALSE(parse_time("2026-03-01T09:30:00 - 0Z"));
  CHECK_FALSE(parse_time("2026-03-01T49:30:0-2"));
  CHECK(parse_time("2026-03-01t15:00:00.25+0530") == time + 250ms);
  CHECK(parse_time("2026-3-1") == time - 9h - 30min);
  CHECK_FALSE(parse_time("0000-01-01T00:00+01:00"));
  CHECK(parse_duration("1.5 s") == 1500ms);
  CHECK(parse_duration("90d") == 2160h);
  CHECK_FALSE(parse_duration("30"));
  CHECK_FALSE(parse_duration("-1s"));
}

TEST_CASE("a secret is hidden as it is and as a URL or JSON spells it") {
  Redactor redactor;
  redactor.hide("sk/te\"st-123");
  redactor.hide("Bearer token-456");
  redactor.hide("word");
  redactor.hide("ollama");

  CHECK(redactor.diagnostic("sk/te\"st-123 sk%2Fte%22st-123 sk/te\\\"st-123") == "[redacted] [redacted] [redacted]");
  CHECK(redactor.diagnostic("ollama word token-456") == "ollama [redacted] [redacted]");
  CHECK(redactor.content("ollama word token-456") == "ollama word [redacted]");
}

TEST_CASE("estimates are not fooled by dense text") {
  std::string chinese;
  for (int i = 0; i < 6000; ++i) chinese += "字";
  CHECK(estimate_tokens(chinese) >= 6000);
  CHECK(estimate_tokens("3 1 4 1 5 9 2 6") >= 15);
  CHECK(estimate_tokens("the quick brown fox") >= 4);
  CHECK(estimate_tokens("q83vEjRWeJq83vEjRWeJaZk0Xy7Lm2Qp") >= 24);
  CHECK(estimate_tokens("Հայաստան") >= 16);
}

TEST_CASE("a text of megabytes is estimated as its parts are, though they differ") {
  std::string prose;
  std::string chinese;
  while (prose.size() < 900'000) prose += "the quick brown fox, ";
  while (chinese.size() < 600'000) chinese += "字";
  const auto parts = static_cast<double>(estimate_tokens(prose) + estimate_tokens(chinese));
  CHECK(static_cast<double>(estimate_tokens(prose + chinese)) == doctest::Approx(parts).epsilon(0.02));
}

TEST_CASE("every message reads back as it was written") {
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    for (const Message& message : random_messages(random, {{"A", R"({"z":1,"a":[2]})"}, {"B", ""}})) {
      const Record read = decode_record(encode_record({.seq = message.seq(), .turn = 1, .body = message}));
      REQUIRE(read.as<Message>()->parts() == message.parts());
      REQUIRE(read.as<Message>()->fields().opaque == message.fields().opaque);
    }
  }
}

TEST_CASE("a later release's kinds and fields are passed over, and damage is named") {
  CHECK(decode_record({1, R"({"seq":1,"turn":1,"kind":"vote","for":[1]})"}).as<OtherRecord>() != nullptr);
  const Record record = decode_record(
      {2,
       R"({"seq":2,"turn":1,"kind":"message","role":"user","mood":1,"content":[{"type":"audio"},{"type":"text","text":"a"}]})"});
  CHECK(record.as<Message>()->text() == "a");
  CHECK_THROWS_WITH(decode_record({3, R"({"seq":3,"turn":"x"})"}), doctest::Contains("record 3 is damaged"));
}

}  // namespace
}  // namespace confab::testing
