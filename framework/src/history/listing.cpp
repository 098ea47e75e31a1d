#include "history/listing.hpp"

#include "history/conversations.hpp"
#include "transcript/keys.hpp"
#include "transcript/reader.hpp"

namespace confab {

Task<bool> has_parked_turn(Store& store, Scope conversation) {
  RecordReader records(store, std::move(conversation), {.direction = Direction::backward, .limit = 8});
  while (const StoredRecord* stored = co_await records.next()) {
    const Record record = decode_record(*stored);
    if (record.as<Parked>() != nullptr) co_return true;
    if (record.as<TurnEnd>() != nullptr || record.as<Resumed>() != nullptr || record.as<TurnStart>() != nullptr) break;
  }
  co_return false;
}

Task<> list_conversations(Store& store, Scope within, std::function<void(const ConversationInfo&)> visit) {
  ScopeReader scopes(store, std::move(within));
  while (const std::optional<Scope> scope = co_await scopes.next()) {
    if (scope->conversation.empty()) continue;
    const auto newest = co_await store.read(*scope, {.direction = Direction::backward, .limit = 1});
    if (newest.empty() || co_await is_draft(store, *scope)) continue;
    const Record last = decode_record(newest.front());
    const StateWrite mark = keys::mark_open(*scope);
    const bool is_open = (co_await store.read_state(mark.scope, mark.key)).has_value();
    const bool is_parked = !is_open && last.as<TurnEnd>() == nullptr && co_await has_parked_turn(store, *scope);
    visit(
        {.scope = *scope, .turns = last.turn, .updated = last.time, .has_open_turn = is_open, .is_parked = is_parked});
  }
}

}  // namespace confab
