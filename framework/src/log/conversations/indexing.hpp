#pragma once

#include <optional>
#include <span>
#include <vector>

#include "log/conversations/list_place.hpp"
#include "log/transcript/record.hpp"

/// Keeps the keys of index_keys.hpp true. Whoever writes a conversation's records comes here.
namespace confab {

/// Whether the last turn awaits a person's approval after `record`, given whether it did before.
bool awaits_approval_after(const Record& record, bool awaited);
/// What the last turn waits for, if it is parked.
Task<std::optional<Record>> read_parking(Store& store, Scope conversation);

/// Nothing if it has none, and no records. Throws `store_unreadable` only for one whose place is not stored.
Task<std::optional<ListPlace>> read_place(Store& store, Scope conversation);

/// Adds the writes that take a conversation from one place, if it had one, to another.
void add_move(const Scope& conversation, const std::optional<ListPlace>& from, const ListPlace& to,
              std::vector<StateWrite>& writes);
/// Adds what must be stored with `records`, which are written `now`, and returns the place that it then has.
ListPlace add_index_writes(const Scope& conversation, const std::optional<ListPlace>& from,
                           std::span<const Record> records, Time now, std::vector<StateWrite>& writes);
/// For the closed turns without calls that an import adds.
Task<> add_index_writes(Store& store, Append& append);

}  // namespace confab
