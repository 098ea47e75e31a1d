#pragma once

#include <confab/environment.hpp>
#include <confab/store.hpp>
#include <functional>

namespace confab {

struct ConversationInfo {
  Scope scope;
  /// Its latest turn's number.
  std::uint64_t turns = 0;
  Time updated;
  bool has_open_turn = false;
  bool is_parked = false;
};

Task<bool> has_parked_turn(Store& store, Scope conversation);

/// Streams the conversations of a bot or an owner that have records, in order, reading only the end of each.
Task<> list_conversations(Store& store, Scope within, std::function<void(const ConversationInfo&)> visit);

}  // namespace confab
