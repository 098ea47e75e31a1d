#pragma once

#include <confab/store.hpp>
#include <functional>
#include <string>

#include "base/account.hpp"
#include "log/conversations/conversations.hpp"

namespace confab {

/// A model call, with the record that first lists it.
struct OwnCall {
  Seq seq = 0;
  Time time;
  std::string user;
  Call call;
  /// A deletion has added it to the owner's sums, but did not get to erase it.
  bool is_tallied = false;
};

/// Visits a conversation's calls in order, but not those that a fork inherited.
Task<> visit_own_calls(Store& store, Scope conversation, std::function<void(const OwnCall&)> visit);

/// How far a conversation's calls have been visited.
struct CallCursor {
  /// The last record that was read; 0 at the start.
  Seq through = 0;
  /// Of the turn at that record: how many of its calls have been visited, and who wrote last.
  std::size_t counted = 0;
  std::string author;
};

struct TurnEnd;
using OnTurnEnd = std::function<void(Time, const std::string& user, const TurnEnd&)>;

/// Likewise from `cursor` on, which moves with each record, and with the ends of turns.
Task<> visit_own_calls(Store& store, Scope conversation, CallCursor& cursor, std::function<void(const OwnCall&)> visit,
                       OnTurnEnd on_end);

}  // namespace confab
