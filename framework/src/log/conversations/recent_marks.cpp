#include "log/conversations/recent_marks.hpp"

#include <algorithm>
#include <iterator>
#include <span>
#include <vector>

#include "log/conversations/claims.hpp"
#include "log/conversations/conversations.hpp"
#include "log/conversations/index_keys.hpp"
#include "log/conversations/indexing.hpp"
#include "log/transcript/keys.hpp"

namespace confab {
namespace {

/// A page of everyone's list reads them all.
constexpr std::size_t most_marks = 1024;
/// Longer than most people take to answer.
constexpr Duration rest_before_settling = std::chrono::minutes(10);
constexpr std::size_t marks_per_write = 64;
/// Only spares the processes each other's failed writes.
const std::string settling_job = "settling";

/// The writes that settle one mark.
using MarkWrites = std::vector<StateWrite>;

Task<MarkWrites> writes_to_settle(Store& store, const Scope& conversation, const StateEntry& mark) {
  MarkWrites writes{{{.bot = conversation.bot}, mark.key, std::nullopt, StateWrite::Expected{mark.value}}};
  const Seq revision = co_await store.revision(conversation);
  // An earlier release has erased it.
  if (revision == 0) co_return writes;
  std::optional<std::string> settled = co_await store.read_state(conversation, index_keys::place);
  std::optional<ListPlace> from;
  if (settled) from = index_keys::decode_place(*settled);
  add_move(conversation, from, index_keys::decode_place(mark.value), writes);
  // The backfill may give it a place first.
  writes.back().expected = StateWrite::Expected{std::move(settled)};
  writes.push_back(index_keys::mark_due(conversation, revision));
  co_return writes;
}

/// One that a turn has renewed fails the write of all, so they are then tried by halves.
Task<> write_what_holds(Store& store, std::span<const MarkWrites> marks) {
  for (std::vector<std::span<const MarkWrites>> left{marks}; !left.empty();) {
    const std::span<const MarkWrites> some = left.back();
    left.pop_back();
    std::vector<StateWrite> writes;
    for (const MarkWrites& one : some) std::ranges::copy(one, std::back_inserter(writes));
    if (writes.empty() || co_await store.write_state(writes) || some.size() == 1) continue;
    left.push_back(some.first(some.size() / 2));
    left.push_back(some.subspan(some.size() / 2));
  }
}

Task<> settle_until(Store& store, const Scope& bot, Time latest) {
  std::vector<MarkWrites> batch;
  StateReader marks(store, bot, index_keys::recent_prefix);
  while (const StateEntry* mark = co_await marks.next()) {
    if (index_keys::decode_place(mark->value).time > latest) continue;
    const Scope conversation = index_keys::conversation_in(bot.bot, mark->key);
    // A turn that opens after this look renews the mark.
    const StateWrite open = keys::mark_open(conversation);
    if (co_await store.read_state(bot, open.key)) continue;
    batch.push_back(co_await writes_to_settle(store, conversation, *mark));
    if (batch.size() < marks_per_write) continue;
    co_await write_what_holds(store, batch);
    batch.clear();
    co_await let_turns_run();
  }
  co_await write_what_holds(store, batch);
}

Task<> settle_surely(Store& store, const Scope& conversation) {
  const StateWrite where = index_keys::mark_recent(conversation, {}, 0);
  while (const std::optional<std::string> value = co_await store.read_state(where.scope, where.key)) {
    const StateEntry mark{where.key, *value};
    const MarkWrites writes = co_await writes_to_settle(store, conversation, mark);
    if (co_await store.write_state(writes)) break;
  }
}

}  // namespace

Task<> settle_rested_marks(Environment& environment, Store& store, std::string bot) {
  const Scope everyone{.bot = std::move(bot)};
  const Time rested = environment.clock().now() - rest_before_settling;
  std::size_t count = 0;
  bool has_rested = false;
  StateReader marks(store, everyone, index_keys::recent_prefix);
  for (const StateEntry* mark = nullptr; count <= most_marks && (mark = co_await marks.next()) != nullptr; ++count)
    has_rested = has_rested || index_keys::decode_place(mark->value).time <= rested;
  if (count <= most_marks && !has_rested) co_return;
  if (const std::unique_ptr<Claim> alone = co_await store.claim(everyone, settling_job))
    co_await settle_until(store, everyone, count > most_marks ? Time::max() : rested);
}

Task<> settle_marks(Environment& environment, Store& store, std::string bot) {
  const Scope everyone{.bot = std::move(bot)};
  const KeyRange any{.prefix = index_keys::recent_prefix, .limit = 1};
  if ((co_await store.list_state(everyone, any)).empty()) co_return;
  const std::unique_ptr<Claim> alone = co_await wait_for_claim(environment, store, everyone, settling_job);
  co_await settle_until(store, everyone, Time::max());
}

Task<> settle_marks_for_erasure(Store& store, Scope scope) {
  if (!scope.conversation.empty()) co_return co_await settle_surely(store, scope);
  StateReader marks(store, Scope{.bot = scope.bot}, index_keys::recent_prefix + index_keys::names_of(scope));
  while (const StateEntry* mark = co_await marks.next()) {
    const Scope conversation = index_keys::conversation_in(scope.bot, mark->key);
    co_await settle_surely(store, conversation);
  }
}

}  // namespace confab
