#include "models/schema/formats.hpp"

#include <re2/re2.h>

#include <array>
#include <string>

namespace confab::schema {

std::optional<std::string_view> example_unless_in_format(std::string_view format, std::string_view text) {
  struct Shape {
    std::string_view name;
    std::string_view example;
    RE2 pattern;
  };
  static const std::string date = R"(\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01]))";
  // Pydantic and zod give these formats to times without a zone too.
  static const std::string time = R"(([01]\d|2[0-3]):[0-5]\d(:([0-5]\d|60)(\.\d+)?)?([Zz]|[+-]\d\d:\d\d)?)";
  static const std::array<Shape, 5> shapes{{
      {"date", "2026-03-31", RE2(date)},
      {"time", "17:30:00Z", RE2(time)},
      {"date-time", "2026-03-31T17:30:00Z", RE2(date + "[Tt]" + time)},
      {"email", "name@example.org", RE2(R"(.+@[^@\s]+)")},
      {"uuid", "123e4567-e89b-42d3-a456-426614174000", RE2("[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}")},
  }};
  for (const Shape& shape : shapes) {
    if (shape.name == format && !RE2::FullMatch({text.data(), text.size()}, shape.pattern)) return shape.example;
  }
  return std::nullopt;
}

}  // namespace confab::schema
