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
bool awaits_approval_after(std::span<const Record> records, bool awaited);
/// What the last turn waits for, if it is parked.
Task<std::optional<Record>> read_parking(Store& store, Scope conversation);

/// From its mark, or else as it was settled. Nothing if it has neither.
Task<std::optional<ListPlace>> read_stored_place(Store& store, Scope conversation);
/// Nothing if it has none, and no records. Throws `store_unreadable` only for one whose place is not stored.
Task<std::optional<ListPlace>> read_place(Store& store, Scope conversation);

/// Adds the writes that settle a conversation in a place, from the one that it had. Only a new conversation's writer
/// calls this; any other leaves a mark, as recent_marks.hpp says.
void add_move(const Scope& conversation, const std::optional<ListPlace>& from, const ListPlace& to,
              std::vector<StateWrite>& writes);
/// Adds what must be stored with `records`, which `append` writes `now`. It has the rest of its state already.
void add_index_writes(Append& append, std::span<const Record> records, Time now, OwnMark& mark);
/// For the closed turns without calls that an import adds.
void add_index_writes(Append& append);

}  // namespace confab
