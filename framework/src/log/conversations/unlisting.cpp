#include "log/conversations/unlisting.hpp"

#include <vector>

#include "base/time.hpp"
#include "log/conversations/claims.hpp"
#include "log/conversations/conversations.hpp"
#include "log/conversations/counts.hpp"
#include "log/conversations/index_keys.hpp"
#include "log/conversations/labels.hpp"
#include "log/conversations/named_scopes.hpp"
#include "log/conversations/recent_marks.hpp"
#include "log/conversations/summing.hpp"
#include "log/transcript/keys.hpp"

namespace confab {
namespace {

Task<> write_once_many(Store& store, std::vector<StateWrite>& writes, std::size_t many = 4096) {
  if (writes.size() < many) co_return;
  co_await store.write_state(writes);
  writes.clear();
}

/// The mark has the place that the conversation had, which went with it.
Task<> settle_going(Store& store, const Scope& conversation) {
  const Scope bot{.bot = conversation.bot};
  const std::string key = index_keys::going_prefix + index_keys::name_of(conversation);
  for (std::optional<std::string> mark; (mark = co_await store.read_state(bot, key));) {
    std::vector<StateWrite> writes{{bot, key, std::nullopt, StateWrite::Expected{mark}}};
    index_keys::leave(conversation, index_keys::decode_place(*mark), writes);
    // It may have survived, or another may have its name by now.
    const std::optional<std::string> place = co_await store.read_state(conversation, index_keys::place);
    if (place) {
      index_keys::enter(conversation, index_keys::decode_place(*place), writes);
      writes.push_back({conversation, index_keys::place, place, StateWrite::Expected{place}});
    } else {
      writes.push_back({conversation, index_keys::place, std::nullopt, StateWrite::Expected{}});
      writes.push_back({bot, index_keys::mark_due(conversation, 0).key});
    }
    if (!co_await is_pinned(store, conversation)) writes.push_back(index_keys::mark_pinned(conversation, false));
    if (co_await store.write_state(writes)) break;
  }
}

Task<> erase_indexed_conversation(Store& store, const Scope& conversation) {
  co_await settle_going(store, conversation);
  co_await settle_marks_for_erasure(store, conversation);
  co_await take_out_of_sums(store, conversation);
  const std::optional<std::string> place = co_await store.read_state(conversation, index_keys::place);
  if (place || co_await is_pinned(store, conversation)) {
    const std::vector<StateWrite> mark{{{.bot = conversation.bot},
                                        index_keys::going_prefix + index_keys::name_of(conversation),
                                        place.value_or("{}")}};
    co_await store.write_state(mark);
  }
  co_await store.erase(conversation);
  co_await settle_going(store, conversation);
}

Task<> erase_stale_entries(Store& store, const Scope& within) {
  const Scope bot{.bot = within.bot};
  const std::string list = within.owner.empty() ? index_keys::all_prefix : index_keys::owned_prefix(within);
  std::vector<StateWrite> writes;
  StateReader entries(store, bot, list);
  while (const StateEntry* entry = co_await entries.next()) {
    const Scope conversation = index_keys::conversation_in(bot.bot, entry->key);
    const Time time = index_keys::time_in(std::string_view(entry->key).substr(list.size()));
    if (!co_await store.read_state(conversation, index_keys::place))
      index_keys::leave(conversation, {time, true}, writes);
    co_await write_once_many(store, writes);
  }
  for (const std::string& kind : {index_keys::pinned_prefix, index_keys::due_prefix}) {
    StateReader marks(store, bot, within.owner.empty() ? kind : kind + index_keys::names_of(within));
    while (const StateEntry* mark = co_await marks.next()) {
      const Scope conversation = index_keys::conversation_in(bot.bot, mark->key);
      if (!co_await conversation_exists(store, conversation)) writes.push_back({bot, mark->key});
      co_await write_once_many(store, writes);
    }
  }
  co_await write_once_many(store, writes, 1);
}

Task<bool> has_key_under(Store& store, const Scope& scope, std::string start) {
  const KeyRange first{.prefix = std::move(start), .limit = 1};
  co_return !(co_await store.list_state(scope, first)).empty();
}

Task<> erase_stale_spent_marks(Store& store, const Scope& within, std::optional<Time> before) {
  const Scope bot{.bot = within.bot};
  std::vector<StateWrite> writes;
  StateReader marks(store, bot, index_keys::spent_prefix);
  while (const StateEntry* mark = co_await marks.next()) {
    const auto [day, name] = index_keys::split_daily(mark->key);
    if (before && day >= format_time(*before).substr(0, day.size())) break;
    const Scope owner{bot.bot, name};
    if (!is_within(owner, within) || co_await has_key_under(store, owner, keys::spent_prefix + day) ||
        co_await has_key_under(store, owner, ended_prefix + day))
      continue;
    writes.push_back({bot, mark->key});
    co_await write_once_many(store, writes);
  }
  co_await write_once_many(store, writes, 1);
}

}  // namespace

Task<> erase_indexed(Store& store, Scope scope) {
  if (!scope.conversation.empty()) co_return co_await erase_indexed_conversation(store, scope);
  if (!scope.owner.empty()) {
    co_await settle_marks_for_erasure(store, scope);
    NamedScopeReader scopes(store, scope);
    while (const std::optional<Scope> below = co_await scopes.next()) {
      if (!below->conversation.empty()) co_await take_out_of_sums(store, *below);
    }
  }
  co_await store.erase(scope);
}

Task<> erase_index_leftovers(Store& store, Scope within, std::optional<Time> before) {
  if (!before) co_await erase_stale_entries(store, within);
  co_await erase_stale_spent_marks(store, within, before);
}

Task<> finish_unlisting(Store& store, std::string bot) {
  StateReader marks(store, Scope{.bot = bot}, index_keys::going_prefix);
  while (const StateEntry* mark = co_await marks.next()) {
    const Scope conversation = index_keys::conversation_in(bot, mark->key);
    if (const auto no_erasure = co_await try_claim_erasure(store, conversation))
      co_await settle_going(store, conversation);
  }
}

}  // namespace confab
