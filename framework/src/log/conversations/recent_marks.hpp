#pragma once

#include <confab/environment.hpp>
#include <confab/store.hpp>

/// A turn does not move its conversation in the lists. It writes one key, a mark with the new place, which readers
/// take instead of the conversation's entries. Settling a mark moves those, makes its figures due, and removes it.
///
/// The mark of an open turn is never settled, so that the turn's later commits need not write it again. Any process
/// may settle, without a claim on the conversation, since the write expects the mark as it was read.
namespace confab {

/// Keeps a bot's marks few: settles those that have rested for a while, or all if there are many.
Task<> settle_rested_marks(Environment& environment, Store& store, std::string bot);
/// Settles a bot's marks, but for those of open turns and those that are renewed meanwhile.
Task<> settle_marks(Environment& environment, Store& store, std::string bot);
/// Leaves no mark of that owner or conversation, in which no turn may be running.
Task<> settle_marks_for_erasure(Store& store, Scope scope);

}  // namespace confab
