#include "history/erasure.hpp"

#include "history/conversations.hpp"
#include "history/draft.hpp"
#include "history/remote_copies.hpp"
#include "transcript/checkpoint.hpp"
#include "transcript/keys.hpp"
#include "transcript/reader.hpp"

namespace confab {
namespace {

using Report = std::function<void(const ErasedConversation&)>;

/// Which of a conversation's turns are old. A turn reaches from its start to the start of the next one.
class Ages {
 public:
  explicit Ages(Time before) : before_(before) {}

  void add(const Record& record) {
    if (record.as<TurnStart>() != nullptr) {
      end_turn(record.seq - 1);
      start_ = record.seq;
      is_open_ = true;
      is_old_ = true;
    }
    // An undo or a summary that was written later does not make the turn younger.
    if ((is_open_ || start_ == 0) && record.time >= before_) is_old_ = false;
    if (record.as<TurnEnd>() != nullptr) is_open_ = false;
    if (record.as<ModelChoice>() != nullptr) model_choice = record.seq;
    last_ = record.seq;
  }

  void finish() {
    has_old_open_turn = is_open_ && is_old_;
    is_all_old = last_ != 0 && is_old_ && !has_young_turn_;
    end_turn(last_);
  }

  SeqRanges old;
  std::uint64_t old_turns = 0;
  bool is_all_old = false;
  bool has_old_open_turn = false;
  /// The latest one.
  Seq model_choice = 0;

 private:
  void end_turn(Seq end) {
    if (start_ == 0) return;
    has_young_turn_ = has_young_turn_ || !is_old_;
    if (!is_old_) return;
    old.add(start_, end);
    ++old_turns;
  }

  Time before_;
  Seq start_ = 0;
  Seq last_ = 0;
  bool is_open_ = false;
  bool is_old_ = true;
  bool has_young_turn_ = false;
};

/// What goes of a conversation that keeps some turns, and the checkpoint of what stays.
struct Plan {
  /// Summaries of old turns that lie among the young ones.
  std::vector<Seq> summaries;
  SeqRanges records;
  std::optional<std::string> checkpoint;
};

Task<Ages> read_ages(Store& store, const Scope& conversation, Time before) {
  Ages ages(before);
  RecordReader records(store, conversation);
  while (const StoredRecord* stored = co_await records.next()) ages.add(decode_record(*stored));
  ages.finish();
  co_return ages;
}

Task<Plan> make_plan(Store& store, const Scope& conversation, const Ages& ages) {
  Plan plan;
  Checkpoint checkpoint;
  bool has_checkpoint = false;
  Seq last_kept = 0;
  RecordReader records(store, conversation);
  while (const StoredRecord* stored = co_await records.next()) {
    const Record record = decode_record(*stored);
    const auto* summary = record.as<Summary>();
    const auto* retraction = record.as<Retraction>();
    const bool is_still_needed = record.seq == ages.model_choice || (retraction && retraction->from <= last_kept);
    if (ages.old.contains(record.seq) && !is_still_needed) {
      plan.records.add(last_kept + 1, record.seq);
      continue;
    }
    if (summary != nullptr && summary->through >= ages.old.ranges().front().from) {
      plan.summaries.push_back(record.seq);
      continue;
    }
    if (checkpoint.apply(record)) has_checkpoint = true;
    last_kept = record.seq;
  }
  if (has_checkpoint) plan.checkpoint = checkpoint.encode();
  co_return plan;
}

/// State goes first, so that it never points to what is gone. The old turns go last, since it is from them that a
/// second run knows what is left to do.
Task<> erase_old_turns(Store& store, const Scope& conversation, const Ages& ages) {
  const Plan plan = co_await make_plan(store, conversation, ages);
  Batch batch;
  batch.add(StateWrite{conversation, keys::checkpoint, plan.checkpoint});
  if (ages.has_old_open_turn) batch.add(keys::mark_closed(conversation));
  StateReader state(store, conversation);
  while (const StateEntry* entry = co_await state.next()) {
    if (entry->key.starts_with(keys::provider_prefix) || ages.old.contains(record_named_by(*entry).value_or(0))) {
      batch.add(StateWrite{conversation, entry->key, std::nullopt});
    }
    if (batch.is_full()) co_await batch.write(store);
  }
  co_await batch.write(store);
  for (const Seq summary : plan.summaries) co_await store.erase_records(conversation, summary, summary);
  for (const auto& range : plan.records.ranges()) co_await store.erase_records(conversation, range.from, range.to);
}

bool is_within(const Scope& conversation, const Scope& scope) {
  return scope.owner.empty() ||
         (scope.owner == conversation.owner && (scope.conversation.empty() || scope == conversation));
}

/// The marks go first, so that `resume` never looks for a conversation that is gone.
Task<> erase_scope(Store& store, const Scope& scope) {
  Batch batch;
  StateReader marks(store, Scope{.bot = scope.bot}, keys::open_prefix);
  while (const StateEntry* mark = co_await marks.next()) {
    const Scope conversation = keys::open_conversation(scope.bot, mark->key);
    if (is_within(conversation, scope)) batch.add(keys::mark_closed(conversation));
  }
  co_await batch.write(store);
  // What a service still keeps must stay listed, or nobody could delete it later.
  std::vector<RemoteCopy> copies;
  if (scope.owner.empty()) copies = co_await read_remote_copies(store, scope.bot);
  co_await store.erase(scope);
  for (RemoteCopy& copy : copies) {
    batch.add(StateWrite{scope, std::move(copy.entry.key), std::move(copy.entry.value)});
    if (batch.is_full()) co_await batch.write(store);
  }
  co_await batch.write(store);
}

Task<> erase_by_age(Store& store, const Scope& conversation, const Erasure& erasure, const Report& report) {
  if (co_await is_draft(store, conversation)) {
    if (!erasure.dry_run) co_await store.erase(conversation);
    co_return;
  }
  const Ages ages = co_await read_ages(store, conversation, *erasure.before);
  if (ages.is_all_old) {
    if (!erasure.dry_run) co_await erase_scope(store, conversation);
    report({.scope = conversation});
  } else if (ages.old_turns > 0) {
    if (!erasure.dry_run) co_await erase_old_turns(store, conversation, ages);
    report({.scope = conversation, .turns = ages.old_turns});
  }
}

}  // namespace

Task<> erase_history(Store& store, Erasure erasure, std::function<void(const ErasedConversation&)> report) {
  for (const Scope& within : erasure.selection) {
    std::vector<Scope> whole;
    ScopeReader scopes(store, within);
    while (const std::optional<Scope> scope = co_await scopes.next()) {
      if (scope->conversation.empty()) continue;
      if (erasure.before) {
        co_await erase_by_age(store, *scope, erasure, report);
      } else if (!co_await is_draft(store, *scope)) {
        whole.push_back(*scope);
      }
    }
    if (!erasure.before && !erasure.dry_run) co_await erase_scope(store, within);
    for (Scope& conversation : whole) report({.scope = std::move(conversation)});
  }
  // Even if nothing was found: an earlier run may have ended just before this step.
  if (!erasure.dry_run) co_await store.scrub();
}

}  // namespace confab
