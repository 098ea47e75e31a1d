#include "log/conversations/summing.hpp"

#include <fmt/format.h>

#include <confab/async.hpp>
#include <confab/text.hpp>
#include <nlohmann/json.hpp>

#include "base/time.hpp"
#include "log/conversations/claims.hpp"
#include "log/conversations/index_keys.hpp"

namespace confab {
namespace {

std::string sums_key(Time time, const std::string& user) {
  return fmt::format("{}{}/{}", index_keys::sums_prefix, format_time(time).substr(0, 10), user);
}

/// Makes `writes`, and in the same step adds `more` to the bot's sums, to which others may be adding too.
Task<> write_with_sums(Store& store, const Scope& bot, const DailySums& more, std::vector<StateWrite> writes) {
  for (const std::size_t own = writes.size();; writes.resize(own)) {
    for (const auto& [key, counts] : more) writes.push_back(co_await adding_counts(store, bot, key, counts));
    if (co_await store.write_state(writes)) co_return;
    for (const StateWrite& write : std::span(writes).first(own)) {
      if (write.expected && co_await store.read_state(write.scope, write.key) != write.expected->value)
        throw Error(Errc::store_conflict, "the daily figures were being changed by another process; try again");
    }
  }
}

/// Some conversations, which are added in one write. None can be erased meanwhile.
class DueBatch {
 public:
  DueBatch(Environment& environment, Store& store, Scope bot)
      : environment_(environment), store_(store), bot_(std::move(bot)) {}

  Task<> add(StateEntry mark) {
    constexpr std::size_t most_writes = 512;
    const Scope conversation = index_keys::conversation_in(bot_.bot, mark.key);
    std::unique_ptr<Claim> claim = co_await try_claim_erasure(store_, conversation);
    if (!claim) {
      // Whoever has it may be waiting for one of ours.
      co_await write();
      claim = co_await claim_erasure(environment_, store_, conversation);
    }
    claims_.push_back(std::move(claim));
    if (mark.key.starts_with(index_keys::due_prefix)) marks_.push_back(std::move(mark));
    if (!co_await is_draft(store_, conversation)) co_await add_records(conversation);
    if (writes_.size() + claims_.size() >= most_writes) co_await write();
  }

  Task<> write() {
    if (!writes_.empty()) co_await write_with_sums(store_, bot_, sums_, std::exchange(writes_, {}));
    sums_.clear();
    co_await remove_marks();
    claims_.clear();
    co_await let_turns_run();
  }

 private:
  Task<> add_records(const Scope& conversation) {
    std::optional<std::string> stored = co_await store_.read_state(conversation, index_keys::summed);
    const Json saved = stored ? parse_json(*stored) : Json::array({0, 0, ""});
    CallCursor cursor{saved.at(0).get<Seq>(), saved.at(1).get<std::size_t>(), saved.at(2).get<std::string>()};
    DailySums added;
    co_await sum_records(store_, conversation, cursor, added);
    if (cursor.through == saved.at(0).get<Seq>()) co_return;
    for (const auto& [key, counts] : added) {
      writes_.push_back(co_await adding_counts(store_, conversation, key, counts));
      add_counts(sums_[key], counts);
    }
    writes_.push_back({conversation, index_keys::summed,
                       dump_json(Json::array({cursor.through, cursor.counted, cursor.author})),
                       StateWrite::Expected{std::move(stored)}});
  }

  /// One that has been renewed stays. Leaving more than those only costs another look.
  Task<> remove_marks() {
    constexpr int most_tries = 3;
    std::vector<StateEntry> marks = std::exchange(marks_, {});
    for (int tries = 0; tries < most_tries; ++tries) {
      std::vector<StateWrite> removals;
      for (const StateEntry& mark : marks) {
        if (co_await store_.read_state(bot_, mark.key) == mark.value)
          removals.push_back({bot_, mark.key, std::nullopt, StateWrite::Expected{mark.value}});
      }
      if (removals.empty() || co_await store_.write_state(removals)) break;
    }
  }

  Environment& environment_;
  Store& store_;
  Scope bot_;
  std::vector<std::unique_ptr<Claim>> claims_;
  std::vector<StateEntry> marks_;
  std::vector<StateWrite> writes_;
  DailySums sums_;
};

}  // namespace

Task<> sum_records(Store& store, Scope conversation, CallCursor& cursor, DailySums& sums) {
  const auto add_call = [&sums](const OwnCall& own) {
    if (!own.is_tallied) add_counts(sums[sums_key(own.time, own.user)], counts_of(own.call));
  };
  const auto add_turn = [&sums](Time time, const std::string& user, const TurnEnd& end) {
    if (const ModelCounts counts = counts_of(end); !counts.empty()) add_counts(sums[sums_key(time, user)], counts);
  };
  const std::optional<Error> failure =
      co_await attempt(visit_own_calls(store, std::move(conversation), cursor, add_call, add_turn));
  if (failure && failure->code() != Errc::store_unreadable) throw Error(*failure);
}

Task<> sum_what_is_due(Environment& environment, Store& store, std::string bot) {
  const Scope everyone{.bot = std::move(bot)};
  // In this order, since a mark of the first kind may turn into one of the second.
  for (const std::string& kind : {index_keys::recent_prefix, index_keys::due_prefix}) {
    const KeyRange any{.prefix = kind, .limit = 1};
    if ((co_await store.list_state(everyone, any)).empty()) continue;
    const std::unique_ptr<Claim> alone = co_await wait_for_claim(environment, store, everyone, "figures");
    DueBatch batch(environment, store, everyone);
    StateReader marks(store, everyone, kind);
    while (const StateEntry* mark = co_await marks.next()) co_await batch.add(*mark);
    co_await batch.write();
  }
}

Task<> take_out_of_sums(Store& store, Scope conversation) {
  std::optional<std::string> summed = co_await store.read_state(conversation, index_keys::summed);
  if (!summed) co_return;
  std::vector<StateWrite> writes{
      {conversation, index_keys::summed, std::nullopt, StateWrite::Expected{std::move(summed)}},
      index_keys::mark_due(conversation, 0)};
  DailySums less;
  StateReader own(store, conversation, index_keys::sums_prefix);
  while (const StateEntry* entry = co_await own.next()) {
    add_counts(less[entry->key], decode_counts(entry->value), -1);
    writes.push_back({conversation, entry->key});
  }
  const Scope bot{.bot = conversation.bot};
  co_await write_with_sums(store, bot, less, std::move(writes));
}

}  // namespace confab
