#include "simulation/index.hpp"

#include <confab/text.hpp>
#include <nlohmann/json.hpp>
#include <set>

#include "log/conversations/index_keys.hpp"
#include "log/conversations/indexing.hpp"
#include "log/conversations/labels.hpp"
#include "log/conversations/named_scopes.hpp"
#include "log/conversations/retractions.hpp"
#include "log/conversations/summing.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/reader.hpp"

namespace confab::simulation {
namespace {

void add_sums(DailySums& sum, const DailySums& more) {
  for (const auto& [key, counts] : more) {
    add_counts(sum[key], counts);
    if (sum[key].empty()) sum.erase(key);
  }
}

Task<DailySums> read_sums(Store& store, Scope scope) {
  DailySums sums;
  StateReader state(store, std::move(scope), index_keys::sums_prefix);
  while (const StateEntry* entry = co_await state.next()) sums[entry->key] = decode_counts(entry->value);
  co_return sums;
}

class IndexAudit {
 public:
  IndexAudit(World& world, Store& store, std::string bot) : world_(world), store_(store), bot_{.bot = std::move(bot)} {}

  Task<> run() {
    StateReader state(store_, bot_, index_keys::prefix);
    while (const StateEntry* entry = co_await state.next()) unexplained_.insert(entry->key);
    NamedScopeReader scopes(store_, bot_);
    while (const std::optional<Scope> scope = co_await scopes.next()) {
      if (scope->owner.empty() || (!scope->conversation.empty() && co_await is_draft(store_, *scope))) continue;
      co_await (scope->conversation.empty() ? check_spending(*scope) : check_conversation(*scope));
    }
    for (const std::string& key : unexplained_) {
      if (!index_keys::names_conversation(key)) continue;
      const Scope named = index_keys::conversation_in(bot_.bot, key);
      if (!unexplained_.contains(index_keys::going_prefix + index_keys::name_of(named)))
        world_.fail(7, "the key {} stands for nothing", key);
    }
    if (co_await read_sums(store_, bot_) != sums_) world_.fail(1, "the daily sums are not those of the conversations");
    if (!sums_.empty()) world_.count("daily sums");
  }

 private:
  Task<> check_spending(const Scope& owner) {
    for (const std::string& kind : {keys::spent_prefix, ended_prefix}) {
      StateReader days(store_, owner, kind);
      while (const StateEntry* day = co_await days.next()) {
        if (!unexplained_.contains(index_keys::mark_spent(owner, day->key).key))
          world_.fail(1, "the figures lack {} of {}", day->key, owner.owner);
      }
    }
  }

  Task<> check_conversation(const Scope& conversation) {
    bool awaits_approval = false;
    bool has_records = false;
    RecordReader records(store_, conversation);
    while (const StoredRecord* stored = co_await records.next()) {
      has_records = true;
      const Record record = decode_record(*stored);
      awaits_approval = awaits_approval_after(record, awaits_approval);
      const auto* undo = record.as<Retraction>();
      if (undo == nullptr) continue;
      const StateWrite mark = mark_retraction(conversation, record.seq, *undo);
      // An erasure takes the mark first.
      if (conversation.owner != "cy" && co_await store_.read_state(conversation, mark.key) != mark.value)
        world_.fail(1, "retraction {} of {} is not marked", record.seq, conversation.conversation);
    }
    std::vector<StateWrite> entries;
    if (const std::optional<ListPlace> place = co_await read_place(store_, conversation)) {
      if (place->awaits_approval != awaits_approval)
        world_.fail(1, "the list of approvals is wrong about {}", conversation.conversation);
    }
    const bool is_recent = unexplained_.erase(index_keys::mark_recent(conversation, {}, 0).key) > 0;
    if (const auto settled = co_await store_.read_state(conversation, index_keys::place)) {
      index_keys::enter(conversation, index_keys::decode_place(*settled), entries);
    } else if (has_records && !is_recent) {
      world_.fail(1, "{} is in no list", conversation.conversation);
    }
    if (co_await is_pinned(store_, conversation)) entries.push_back(index_keys::mark_pinned(conversation, true));
    for (const StateWrite& entry : entries) {
      if (unexplained_.erase(entry.key) == 0) world_.fail(1, "a list lacks {}", entry.key);
    }
    co_await check_sums(conversation, is_recent);
  }

  Task<> check_sums(const Scope& conversation, bool is_recent) {
    const bool is_due = unexplained_.erase(index_keys::mark_due(conversation, 0).key) > 0;
    DailySums kept = co_await read_sums(store_, conversation);
    add_sums(sums_, kept);
    if (is_due || is_recent) {
      const Json saved =
          parse_json((co_await store_.read_state(conversation, index_keys::summed)).value_or(R"([0,0,""])"));
      CallCursor cursor{saved.at(0).get<Seq>(), saved.at(1).get<std::size_t>(), saved.at(2).get<std::string>()};
      co_await sum_records(store_, conversation, cursor, kept);
    }
    DailySums whole;
    CallCursor start;
    co_await sum_records(store_, conversation, start, whole);
    const auto is_empty = [](const auto& sum) { return sum.second.empty(); };
    std::erase_if(kept, is_empty);
    std::erase_if(whole, is_empty);
    if (kept != whole) world_.fail(1, "the sums of {} are not those of its records", conversation.conversation);
  }

  World& world_;
  Store& store_;
  Scope bot_;
  std::set<std::string> unexplained_;
  DailySums sums_;
};

}  // namespace

Task<> check_index(World& world, Store& store, std::string bot) {
  IndexAudit audit(world, store, std::move(bot));
  co_await audit.run();
}

}  // namespace confab::simulation
