#include "log/conversations/backfill.hpp"

#include <algorithm>
#include <confab/async.hpp>
#include <confab/error.hpp>
#include <iterator>

#include "log/conversations/claims.hpp"
#include "log/conversations/conversations.hpp"
#include "log/conversations/counts.hpp"
#include "log/conversations/index_keys.hpp"
#include "log/conversations/indexing.hpp"
#include "log/conversations/named_scopes.hpp"
#include "log/conversations/retractions.hpp"
#include "log/transcript/images.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/reader.hpp"

namespace confab {
namespace {

StateWrite backfill_mark(const std::string& bot, Backfill reached) {
  return {{.bot = bot}, index_keys::built, std::to_string(static_cast<int>(reached))};
}

/// One walk over a bot's scopes. It writes only what is missing, so one that is begun again soon catches up.
class BackfillWalk {
 public:
  BackfillWalk(Environment& environment, Store& store, Backfill step)
      : environment_(environment), store_(store), step_(step) {}

  Task<> run(const std::string& bot) {
    constexpr std::size_t most_claims = 256;
    NamedScopeReader scopes(store_, Scope{.bot = bot});
    while (const std::optional<Scope> scope = co_await scopes.next()) {
      if (scope->owner.empty()) continue;
      if (scope->conversation.empty()) {
        if (step_ == Backfill::listed) co_await mark_spending(*scope);
      } else if (!(co_await missing_of(*scope)).empty()) {
        co_await hold(*scope);
        if (claims_.size() >= most_claims) co_await write();
      }
    }
    co_await write();
    const std::vector<StateWrite> done{backfill_mark(bot, step_)};
    co_await store_.write_state(done);
  }

 private:
  using Writes = std::vector<StateWrite>;

  Task<> hold(const Scope& conversation) {
    std::unique_ptr<Claim> claim = co_await try_claim_erasure(store_, conversation);
    if (!claim) {
      // Whoever has it may be waiting for one of ours.
      co_await write();
      claim = co_await claim_erasure(environment_, store_, conversation);
    }
    claims_.emplace_back(conversation, std::move(claim));
  }

  /// A turn may give any of them its place first, and then the others are looked at again.
  Task<> write() {
    for (bool is_written = false; !is_written;) {
      Writes writes;
      for (const auto& held : claims_) std::ranges::move(co_await missing_of(held.first), std::back_inserter(writes));
      is_written = writes.empty() || co_await store_.write_state(writes);
    }
    claims_.clear();
  }

  Task<Writes> missing_of(const Scope& conversation) {
    Writes writes;
    const bool lists = step_ == Backfill::listed;
    if (lists && co_await store_.read_state(conversation, index_keys::place)) co_return writes;
    if (co_await is_draft(store_, conversation)) co_return writes;
    const std::optional<Error> failure =
        co_await attempt(lists ? add_place(conversation, writes) : add_retractions(conversation, writes));
    if (failure && failure->code() != Errc::store_unreadable) throw Error(*failure);
    // It is listed last, so that it can be deleted.
    if (failure && lists) enter(conversation, {}, writes);
    co_return writes;
  }

  static void enter(const Scope& conversation, const ListPlace& place, Writes& writes) {
    index_keys::enter(conversation, place, writes);
    writes.push_back({conversation, index_keys::place, index_keys::encode(place), StateWrite::Expected{}});
    writes.push_back(index_keys::mark_due(conversation, 0));
  }

  Task<> add_place(const Scope& conversation, Writes& writes) {
    const std::optional<ListPlace> place = co_await read_place(store_, conversation);
    if (place && !place->is_stored) enter(conversation, *place, writes);
  }

  Task<> add_retractions(const Scope& conversation, Writes& writes) {
    RetractionMarker marker;
    RecordReader records(store_, conversation);
    while (const StoredRecord* stored = co_await records.next()) {
      // Decoding costs far more than reading.
      if (stored->json.find(R"("retraction")") == std::string::npos &&
          stored->json.find(R"("turn_start")") == std::string::npos)
        continue;
      std::optional<StateWrite> mark = marker.mark_for(conversation, decode_without_images(*stored));
      if (mark && !co_await store_.read_state(conversation, mark->key)) writes.push_back(std::move(*mark));
    }
  }

  Task<> mark_spending(const Scope& owner) {
    Writes marks;
    for (const std::string& kind : {keys::spent_prefix, ended_prefix}) {
      StateReader days(store_, owner, kind);
      while (const StateEntry* day = co_await days.next()) {
        StateWrite mark = index_keys::mark_spent(owner, day->key);
        if (!co_await store_.read_state(mark.scope, mark.key)) marks.push_back(std::move(mark));
      }
    }
    if (!marks.empty()) co_await store_.write_state(marks);
  }

  Environment& environment_;
  Store& store_;
  Backfill step_;
  std::vector<std::pair<Scope, std::unique_ptr<Claim>>> claims_;
};

}  // namespace

Task<Backfill> read_backfill(Store& store, std::string bot) {
  const Scope everyone{.bot = std::move(bot)};
  const std::optional<std::string> stored = co_await store.read_state(everyone, index_keys::built);
  if (!stored) co_return Backfill::none;
  co_return *stored == "1" ? Backfill::listed : Backfill::done;
}

Task<> backfill_index(Environment& environment, Store& store, std::string bot, Backfill goal) {
  const Scope everyone{.bot = bot};
  for (const Backfill step : {Backfill::listed, Backfill::done}) {
    if (step > goal || co_await read_backfill(store, bot) >= step) continue;
    const std::string job = step == Backfill::listed ? "backfill of lists" : "backfill of retractions";
    const std::unique_ptr<Claim> alone = co_await wait_for_claim(environment, store, everyone, job);
    BackfillWalk walk(environment, store, step);
    if (co_await read_backfill(store, bot) < step) co_await walk.run(bot);
  }
}

StateWrite mark_backfilled(const std::string& bot) { return backfill_mark(bot, Backfill::done); }

}  // namespace confab
