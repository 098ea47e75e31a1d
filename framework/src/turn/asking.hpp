#pragma once

#include "turn/hooks.hpp"

namespace confab {

/// Stores the new notes, then gets the turn's next reply: a plugin's answer, or else the chosen model's.
Task<Reply> ask(TurnState& turn, Shaped shaped);

}  // namespace confab
