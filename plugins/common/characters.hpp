#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace confab {

/// Of valid UTF-8, as a schema's `maxLength` counts them.
inline std::ptrdiff_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; });
}

}  // namespace confab
