#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

/// The strings within JSON, at the speed of a copy. A general parser takes ten times as long over them.
namespace confab {

bool is_valid_utf8(std::string_view text);

inline constexpr auto escaped_bytes = [] {
  std::array<bool, 256> table{};
  for (std::size_t byte = 0; byte < table.size(); ++byte) table[byte] = byte < 0x20U || byte == '"' || byte == '\\';
  return table;
}();

inline bool needs_escape(char byte) { return escaped_bytes[static_cast<unsigned char>(byte)]; }

/// How many bytes at the start of `text` stand for themselves in a JSON string.
std::size_t size_before_escape(std::string_view text);

/// Before `text` is appended as a JSON string, so that a long one is not copied again and again as `out` grows.
inline void make_room_for_string(std::string& out, std::string_view text) {
  constexpr std::size_t long_bytes = 16384;
  if (text.size() >= long_bytes) out.reserve(out.size() + text.size() + text.size() / 8);
}

/// `json` begins after a string's opening quote. Where its closing quote is; `npos` if there is none.
std::size_t end_of_json_string(std::string_view json);

/// Sets `value` to what the bytes between a string's quotes mean. Returns false if they are not valid.
bool read_json_string(std::string_view content, std::string& value);

}  // namespace confab
