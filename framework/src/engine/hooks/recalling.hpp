#pragma once

#include "engine/hooks/asker.hpp"
#include "engine/hooks/turn_state.hpp"

namespace confab {

/// See `BeforeSend::recall`. A failure is remarked on, and the turn goes on without.
Task<std::vector<Hit>> recall_for(TurnState& turn, const Asker& asker, const Request& view, std::size_t max_bytes);

}  // namespace confab
