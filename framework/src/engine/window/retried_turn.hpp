#pragma once

#include <confab/store.hpp>
#include <confab/turn.hpp>

#include "engine/window/conversation.hpp"
#include "log/transcript/record.hpp"
#include "log/transcript/turn_view.hpp"

/// `/retry` takes a turn back before its successor exists. If that one is rolled back, the first must stand again.
namespace confab {

/// Goes just before the retraction of the turn that starts at `turn_start`.
Annex retry_mark(Seq turn_start);
/// For a `/retry` of a turn that needs no retraction, so that its message keeps its schema all the same.
Task<> mark_for_resending(Conversation& conversation, TurnRecords rolled_back);

/// Before a new turn. If `prompt` is what a `/retry` sends again, it gets its schema back. If that message never came,
/// a copy of the turn that was taken back is appended.
Task<> follow_retry(Store& store, Conversation& conversation, Prompt& prompt);

/// If the turn that starts at `failed_start` followed a `/retry`, appends a copy of the turn that it was to replace.
/// The failed one is taken back, unless a tool ran in it.
Task<> restore_retried_turn(Store& store, Conversation& conversation, Seq failed_start);
/// Whether that made this turn.
bool is_restored_turn(TurnRecords turn);

}  // namespace confab
