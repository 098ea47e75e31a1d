#include <doctest/doctest.h>
#include <fmt/format.h>

#include <array>
#include <confab/text.hpp>
#include <nlohmann/json.hpp>
#include <random>

namespace confab {
namespace {

/// Its objects are of any width up to 40, and repeat their keys.
std::string random_json_text(std::mt19937& random, int depth) {
  constexpr std::array leaves{"null", "true", "-1", "18446744073709551615", "2.5", R"("é\n")", "[]", "{}"};
  const auto kind = random() % 3;
  if (depth == 0 || kind == 0) return leaves.at(random() % leaves.size());
  std::vector<std::string> parts(random() % 40);
  for (std::string& part : parts) {
    if (kind == 2) part = fmt::format(R"("k{}":)", random() % 30);
    part += random_json_text(random, depth - 1);
  }
  return kind == 2 ? fmt::format("{{{}}}", fmt::join(parts, ",")) : fmt::format("[{}]", fmt::join(parts, ","));
}

TEST_CASE("JSON reads as the library reads it, in order, with the last value of a repeated key") {
  std::mt19937 random(3);
  for (int round = 0; round < 200; ++round) {
    const std::string text = random_json_text(random, 2);
    CAPTURE(text);
    REQUIRE(parse_json(text).dump() == Json::parse(text).dump());
  }
}

/// Long enough to be read apart from the rest.
std::string with_long_strings(std::string_view ending) {
  const std::string words(9000, 'w');
  return fmt::format(R"({{"a\"":["{0}{1}","\\"],"{0}":"b","c":"{1}{0}"}})", words, ending);
}

TEST_CASE("long strings read as the library reads them") {
  for (const char* ending : {"", R"(\\)", R"(\"\/\b\f\n\r\t)", R"(\u0000\u00e9\uFFFF\ud83d\uDE00)", "é😀\x7f"}) {
    const std::string text = with_long_strings(ending);
    CAPTURE(ending);
    CHECK(parse_json(text) == Json::parse(text));
  }
}

TEST_CASE("a fault in or after a long string is refused, with its own place") {
  for (const char* ending : {"\\", "\"", "\n", R"(\x)", R"(\u12)", R"(\u+123)", R"(\ud83d)", R"(\ud83d\u0041)",
                             R"(\ude00)", "\xC3", "\xED\xA0\x80"}) {
    CAPTURE(ending);
    CHECK_THROWS(parse_json(with_long_strings(ending)));
  }
  const std::string text = with_long_strings("") + "x";
  CHECK_THROWS_WITH(parse_json(text), doctest::Contains(fmt::format("column {}", text.size()).c_str()));
}

TEST_CASE("JSON is written as the library writes it") {
  std::mt19937 random(4);
  Json values = Json::array({"\xC3 broken", Json{{"\xFF", -0.0}}});
  for (int byte = 0; byte < 128; ++byte) values.push_back(std::string(20, 'w') + static_cast<char>(byte) + "é");
  for (int round = 0; round < 20; ++round) values.push_back(Json::parse(random_json_text(random, 2)));
  CHECK(dump_json(values) == values.dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace
}  // namespace confab
