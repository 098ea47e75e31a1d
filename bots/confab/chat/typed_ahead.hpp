#pragma once

#include <string>

#include "chat/keyboard.hpp"

namespace confab::cli {

/// What was typed while a turn runs, and cannot wait for its end.
struct TypedAhead {
  /// Lines that came at once, as those of a paste do; empty if there are none.
  std::string entry;
  /// There was a `/stop`.
  bool stops = false;
};

/// It does not wait. Any other command is left for the prompt, as is all that follows one but `/stop`.
TypedAhead take_typed_ahead(Keyboard& keyboard);

}  // namespace confab::cli
