#include "history/listing.hpp"

#include "history/conversations.hpp"
#include "transcript/keys.hpp"
#include "transcript/record.hpp"

namespace confab {

Task<> list_conversations(Store& store, Scope within, std::function<void(const ConversationInfo&)> visit) {
  ScopeReader scopes(store, std::move(within));
  while (const std::optional<Scope> scope = co_await scopes.next()) {
    if (scope->conversation.empty()) continue;
    const auto newest = co_await store.read(*scope, {.direction = Direction::backward, .limit = 1});
    if (newest.empty() || co_await is_draft(store, *scope)) continue;
    const Record last = decode_record(newest.front());
    const StateWrite mark = keys::mark_open(*scope);
    const std::optional<std::string> state = co_await store.read_state(mark.scope, mark.key);
    visit({.scope = *scope,
           .turns = last.turn,
           .updated = last.time,
           .has_open_turn = state == mark.value,
           .is_parked = state == keys::parked_value});
  }
}

}  // namespace confab
