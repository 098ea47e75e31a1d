#include "chat/typed_ahead.hpp"

#include <algorithm>
#include <confab/text.hpp>
#include <string_view>
#include <utility>

#include "base/strings.hpp"
#include "chat/typed_line.hpp"

namespace confab::cli {
namespace {

/// Keys such as the arrows, and the Enter of a raw terminal, mean something only to the line editor.
bool has_editing_keys(std::string_view line) {
  return std::ranges::any_of(line, [](unsigned char byte) { return (byte < ' ' && byte != '\t') || byte == 0x7F; });
}

}  // namespace

TypedAhead take_typed_ahead(Keyboard& keyboard) {
  keyboard.collect_lines();
  TypedAhead typed;
  // `continued` is what the lines up to `at` hold that end in a backslash.
  std::string continued;
  bool is_behind_others = false;
  std::size_t at = 0;
  for (std::size_t end = 0; (end = keyboard.unread().find('\n', at)) != std::string::npos;) {
    const std::string line = keyboard.unread().substr(at, end - at);
    if (continued.empty() && trimmed(line) == "/stop") {
      typed.stops = true;
      keyboard.strike_out(at, end + 1 - at);
      continue;
    }
    at = end + 1;
    is_behind_others = is_behind_others || has_editing_keys(line) || (continued.empty() && command_name(line));
    if (is_behind_others) continue;
    continued += line;
    if (line.ends_with('\\')) {
      continued.back() = '\n';
      continue;
    }
    typed.entry += (typed.entry.empty() ? "" : "\n") + std::exchange(continued, {});
    keyboard.use_up(std::exchange(at, 0));
  }
  typed.entry = valid_utf8(std::move(typed.entry));
  return typed;
}

}  // namespace confab::cli
