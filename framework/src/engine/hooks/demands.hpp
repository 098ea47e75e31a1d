#pragma once

#include "engine/hooks/turn_state.hpp"

namespace confab {

/// Gives `view` the `output` and `required_call` of the turn's next reply. The caller's replace any that it has, and
/// the file's `output` stands in where it has none.
void add_demands(const TurnState& turn, Request& view);

}  // namespace confab
