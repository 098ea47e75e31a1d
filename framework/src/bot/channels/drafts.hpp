#pragma once

#include <cstddef>

#include "bot/channels/job.hpp"
#include "bot/channels/station.hpp"

/// A reply in its chat while it is written. Each piece has a draft of its own, under the key of the message that will
/// take its place. The errand lists a draft before the platform is asked for it, so a restart leaves none behind.
namespace confab::channels {

/// Keeps the chat up to date with the job's turn until `done` and then `job.live.changed` are set. Never throws.
Task<> keep_drafting(Station& station, Job& job, Signal& done);

/// Has `message` take the place of its piece's draft, if that has one. A draft whose outcome was lost is looked for
/// first, and a failure in that is thrown only while `may_wait`.
Task<> replace_draft(Station& station, Head& head, Outgoing& message, bool may_wait);

/// Takes back the drafts from piece `first` on.
Task<> withdraw_drafts(Station& station, Head& head, std::size_t first, bool may_wait);

}  // namespace confab::channels
