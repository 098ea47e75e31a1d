#pragma once

#include <confab/environment.hpp>
#include <map>
#include <string>

#include "log/conversations/counts.hpp"
#include "log/conversations/own_calls.hpp"

/// The bot's daily sums. A turn only marks its conversation, and the records are added later. Each conversation
/// keeps what it has added, in the same write, so that nothing counts twice and all can be taken away again.
namespace confab {

/// By their keys, which start with `index_keys::sums_prefix`.
using DailySums = std::map<std::string, ModelCounts>;

/// Adds what a conversation's records hold after `cursor`, and moves that on. Of a damaged one, what can be read.
Task<> sum_records(Store& store, Scope conversation, CallCursor& cursor, DailySums& sums);

/// Brings the sums up to date with all that was stored before the call. The backfill must be done.
Task<> sum_what_is_due(Environment& environment, Store& store, std::string bot);

/// Before any of its records is erased or tallied, under the claim of that erasure. What stays is added anew later.
Task<> take_out_of_sums(Store& store, Scope conversation);

}  // namespace confab
