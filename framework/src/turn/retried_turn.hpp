#pragma once

#include <confab/store.hpp>

#include "transcript/record.hpp"
#include "turn/conversation.hpp"

/// `/retry` takes a turn back before its successor exists. If that one is rolled back, the first must stand again.
namespace confab {

/// Goes just before the retraction of the turn that starts at `turn_start`.
Annex retry_mark(Seq turn_start);

/// If the turn that starts at `failed_start` followed a `/retry` and was rolled back, appends a copy of the turn that
/// it was to replace.
Task<> restore_retried_turn(Store& store, Conversation& conversation, Seq failed_start);

}  // namespace confab
