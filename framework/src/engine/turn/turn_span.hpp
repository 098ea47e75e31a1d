#pragma once

#include "engine/hooks/turn_state.hpp"

/// One span for each time that a turn runs: from its opening, its recovery or its approval, to its end or its parking.
namespace confab {

void begin_turn_span(TurnState& turn);
void end_turn_span(const TurnState& turn, const Outcome& outcome);

}  // namespace confab
