#pragma once

#include <cstddef>
#include <string_view>

/// Measures UTF-8 as chat platforms do.
namespace confab {

/// Those of the character that `byte` begins.
inline std::size_t utf16_units(unsigned char byte) { return byte >= 0xF0 ? 2 : (byte & 0xC0) != 0x80 ? 1 : 0; }

inline std::size_t utf16_length(std::string_view text) {
  std::size_t length = 0;
  for (const unsigned char byte : text) length += utf16_units(byte);
  return length;
}

}  // namespace confab
