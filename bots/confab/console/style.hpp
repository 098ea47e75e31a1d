#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "console/output.hpp"

namespace confab {

enum class Tone : std::uint8_t { plain, dim, strong, accent, error };

/// Colours text for one stream, unless that is no capable terminal or `NO_COLOR` is set.
class Style {
 public:
  explicit Style(Stream stream);

  /// Each piece ends its own colour, so none outlasts a killed process.
  [[nodiscard]] std::string paint(Tone tone, std::string_view text) const;

 private:
  bool coloured_;
};

/// How many rows below its start the cursor stands after printable `text`, which began a row.
std::size_t rows_descended(std::string_view text, std::size_t columns);

/// Moves the cursor to the start of the row `rows_above` this one, and erases from there down.
std::string erase_from(std::size_t rows_above);

}  // namespace confab
