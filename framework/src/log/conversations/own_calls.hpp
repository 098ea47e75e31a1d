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

}  // namespace confab
