#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "bot/chats/alignment.hpp"

namespace confab::chats {

/// Where a request's chat is kept, and what becomes of its exchanges.
struct Plan {
  /// Nothing for a new conversation.
  std::optional<Alignment> found;
  /// Those before `lent` are shown to the model and not stored, and those from `stored` on are new.
  std::size_t lent = 0;
  std::size_t stored = 0;
};

/// Finds the kept chat of this owner and end user that `sent` continues. It makes a bounded number of look-ups for each
/// doubling of the chat's length, and writes nothing.
///
/// Nothing is left by which erased text could be recognized. So once they have erased a chat, history that is not found
/// is only lent, as is any that repeats a fact which they have had forgotten.
Task<Plan> plan_for(Store& store, Scope owner, std::string end_user, std::span<const Exchange> sent,
                    std::span<const openai::Input::Item> items, Time now, bool may_be_retry);

}  // namespace confab::chats
