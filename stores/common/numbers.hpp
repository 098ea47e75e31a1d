#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace confab::stores {

/// Reads `before` and a decimal number off the front of `text`.
inline std::optional<std::uint64_t> take_number(std::string_view before, std::string_view& text) {
  if (!text.starts_with(before)) return std::nullopt;
  std::uint64_t number = 0;
  const auto [end, failure] = std::from_chars(text.data() + before.size(), text.data() + text.size(), number);
  if (failure != std::errc()) return std::nullopt;
  text.remove_prefix(end - text.data());
  return number;
}

/// The number in `text`, if that is exactly `before`, a decimal number and `after`.
inline std::optional<std::uint64_t> number_between(std::string_view before, std::string_view text,
                                                   std::string_view after) {
  const auto number = take_number(before, text);
  return text == after ? number : std::nullopt;
}

/// The number that a record's JSON begins with.
inline std::optional<std::uint64_t> record_number(std::string_view json) { return take_number(R"({"seq":)", json); }

}  // namespace confab::stores
