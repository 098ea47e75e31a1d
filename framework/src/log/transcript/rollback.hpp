#pragma once

#include "log/transcript/turn_view.hpp"

namespace confab {

/// Whether all of the turn was retracted as it failed, and not only messages that had joined it.
inline bool was_rolled_back(TurnRecords turn) {
  const auto* retraction = last_of<Retraction>(turn);
  return retraction != nullptr && retraction->from <= turn.front().seq;
}

}  // namespace confab
