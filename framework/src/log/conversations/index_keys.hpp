#pragma once

#include <confab/store.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "log/conversations/list_place.hpp"

/// The keys that spare a reader the whole history. All follow from the records and the rest of the state, so none is
/// exported or forked. docs/formats/records.md gives their values.
///
/// The lists are in the bot's scope, where a store expects keys that come and go.
namespace confab::index_keys {

inline const std::string prefix = "index/";

/// Bot scope, followed by a rank.
inline const std::string all_prefix = prefix + "all/";
inline const std::string parked_prefix = prefix + "parked/";
/// Bot scope, followed by a name.
inline const std::string recent_prefix = prefix + "recent/";
inline const std::string pinned_prefix = prefix + "pinned/";
inline const std::string going_prefix = prefix + "going/";
inline const std::string due_prefix = prefix + "due/";
/// Bot scope, followed by a day, a slash and an owner.
inline const std::string spent_prefix = prefix + "spent/";
/// Bot scope: how far the backfill has come.
inline const std::string built = prefix + "built";
/// Bot or conversation scope, followed by a day, a slash and a user.
inline const std::string sums_prefix = prefix + "sums/";
/// Conversation scope.
inline const std::string place = prefix + "place";
inline const std::string summed = prefix + "summed";
inline const std::string undone_prefix = prefix + "undone/";
inline const std::string gaps = prefix + "gaps";

inline bool includes(std::string_view key) { return key.starts_with(prefix); }

/// The JSON array of its owner and id.
std::string name_of(const Scope& conversation);
/// How the names of that owner's conversations begin.
std::string names_of(const Scope& owner);
/// Sorts the newest first, and ends with the name.
std::string rank_of(const Scope& conversation, Time time);
std::string rank_of(std::string_view name, Time time);
Time time_in(std::string_view rank);
/// The conversation whose name ends that key or rank.
Scope conversation_in(const std::string& bot, std::string_view key);
/// Whether it is a key of the bot that ends with a name.
bool names_conversation(std::string_view key);
/// Bot scope, followed by a rank.
std::string owned_prefix(const Scope& owner);

std::string encode(const ListPlace& where);
ListPlace decode_place(std::string_view value);

/// Add the writes that put a conversation into the lists, and take it out. Neither touches `place`.
void enter(const Scope& conversation, const ListPlace& where, std::vector<StateWrite>& writes);
void leave(const Scope& conversation, const ListPlace& where, std::vector<StateWrite>& writes);

/// The place that it has until that is settled; see recent_marks.hpp. `revision` tells this mark from earlier ones.
StateWrite mark_recent(const Scope& conversation, const ListPlace& where, Seq revision);
StateWrite mark_pinned(const Scope& conversation, bool is_pinned);
/// Its records may hold figures that are in no sum yet. `revision` tells this mark from earlier ones.
StateWrite mark_due(const Scope& conversation, Seq revision);
/// Goes with each write of an owner's key that is a prefix, a day and perhaps more, as `keys::spent_prefix` has.
StateWrite mark_spent(const Scope& owner, std::string_view key);

/// The two parts of a key under `spent_prefix` or `sums_prefix`.
struct DayAndName {
  std::string day;
  std::string name;
};
DayAndName split_daily(std::string_view key);

}  // namespace confab::index_keys
