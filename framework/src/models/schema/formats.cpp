#include "models/schema/formats.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <string>

namespace confab::schema {
namespace {

struct FormatShape {
  std::string_view name;
  std::string_view example;
  RE2 pattern;
};

const FormatShape* shape_of_format(std::string_view format) {
  static const std::string date = R"(\d{4}-\d\d-\d\d)";
  // Pydantic and zod give these formats to times without a zone too.
  static const std::string time =
      R"(([01]\d|2[0-3]):[0-5]\d(:([0-5]\d|60)(\.\d+)?)?([Zz]|[+-]([01]\d|2[0-3]):[0-5]\d)?)";
  static const std::string byte = R"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d))";
  static const std::array<FormatShape, 8> shapes{{
      {"date", "2026-03-31", RE2(date)},
      {"time", "17:30:00Z", RE2(time)},
      {"date-time", "2026-03-31T17:30:00Z", RE2(date + "[Tt]" + time)},
      {"duration", "P1DT2H", RE2(R"(-?P((\d+([.,]\d+)?[YMWD])+|(\d+[YMWD])*T(\d+([.,]\d+)?[HMS])+))")},
      {"ipv4", "192.0.2.1", RE2(byte + R"((\.)" + byte + "){3}")},
      {"email", "name@example.org", RE2(R"((".+"|[^@\s]+)@[^@\s]+)")},
      {"uri", "https://example.org/page", RE2(R"([A-Za-z][A-Za-z\d+.-]*:\S*)")},
      {"uuid", "123e4567-e89b-42d3-a456-426614174000", RE2("[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}")},
  }};
  // Pydantic adds the version.
  if (format.size() == 5 && format.starts_with("uuid")) format.remove_suffix(1);
  const auto* const found = std::ranges::find(shapes, format, &FormatShape::name);
  return found != shapes.end() ? found : nullptr;
}

/// `text` starts with the digits of a date.
bool is_in_calendar(std::string_view text) {
  const auto number = [text](std::size_t at, std::size_t size) {
    return std::stoi(std::string(text.substr(at, size)));
  };
  return (std::chrono::year(number(0, 4)) / number(5, 2) / number(8, 2)).ok();
}

}  // namespace

bool is_checked_format(std::string_view format) { return shape_of_format(format) != nullptr; }

std::optional<std::string_view> example_unless_in_format(std::string_view format, std::string_view text) {
  const FormatShape* shape = shape_of_format(format);
  if (shape == nullptr) return std::nullopt;
  const bool fits = RE2::FullMatch({text.data(), text.size()}, shape->pattern) &&
                    (!format.starts_with("date") || is_in_calendar(text));
  return fits ? std::nullopt : std::optional(shape->example);
}

}  // namespace confab::schema
