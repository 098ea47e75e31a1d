#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "log/transcript/record.hpp"

/// A conversation's retractions are listed in its state, so that a reader in its middle need not read to its end to
/// learn what stands. Readers may rely on that once the backfill is done.
namespace confab {

/// Must be written with the retraction, which is record `seq`.
StateWrite mark_retraction(const Scope& conversation, Seq seq, const Retraction& retraction);
/// The number of the retraction that a key marks, or 0.
Seq retraction_marked_by(std::string_view key);
/// For when turns have been erased that came after one that stays.
StateWrite mark_gaps(const Scope& conversation);

/// Gives the marks for a conversation's records, from the first on.
class RetractionMarker {
 public:
  std::optional<StateWrite> mark_for(const Scope& conversation, const Record& record);

 private:
  std::uint64_t turn_ = 0;
};

Task<std::optional<Record>> first_turn_start(Store& store, Scope conversation);

/// The first record from `last` on that no later retraction reaches back to, nor to the one after it.
Task<Seq> end_of_retractions(Store& store, Scope conversation, Seq last);

using TurnRuns = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

/// The runs of the turns that stood when `last` was the last record. Nothing if the marks cannot tell.
Task<std::optional<TurnRuns>> read_standing_runs(Store& store, Scope conversation, Seq last);

}  // namespace confab
