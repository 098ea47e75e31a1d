#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace confab {

/// `text` as valid UTF-8 that a terminal only displays. Escape sequences are removed whole, and so is every control
/// character (C1 and bidirectional overrides too) but newline and tab.
std::string printable(std::string_view text);

/// As `printable`, on one line with single spaces, and cut with an ellipsis past `max_characters`.
std::string printable_line(std::string_view text, std::size_t max_characters);

/// The same JSON value, with what `printable` would remove from its strings written as `\u` escapes.
std::string printable_json(std::string_view json);

/// `printable` for text that arrives in pieces. A piece may end inside an escape sequence, but not inside a character.
class PrintableStream {
 public:
  std::string feed(std::string_view piece);

 private:
  enum class State : std::uint8_t { text, escape, escape_intermediate, control_sequence, control_string };

  bool is_shown(char32_t character);

  State state_ = State::text;
};

}  // namespace confab
