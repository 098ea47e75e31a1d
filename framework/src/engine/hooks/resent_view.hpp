#pragma once

#include "engine/hooks/turn_state.hpp"

namespace confab {

/// For a turn whose client has sent the whole chat: takes out of the view what that client has dropped, and puts in
/// front what it has sent and the store lacks.
void show_as_resent(TurnState& turn, Request& view);

}  // namespace confab
