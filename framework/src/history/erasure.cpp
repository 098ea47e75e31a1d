#include "history/erasure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/text.hpp>
#include <nlohmann/json.hpp>
#include <span>
#include <utility>

#include "history/conversations.hpp"
#include "history/draft.hpp"
#include "history/remote_copies.hpp"
#include "transcript/checkpoint.hpp"
#include "transcript/keys.hpp"
#include "transcript/reader.hpp"

namespace confab {
namespace {

using Report = std::function<void(const ErasedConversation&)>;

/// What is to go of a conversation.
struct Doomed {
  SeqRanges records;
  std::uint64_t turns = 0;
  bool is_whole = false;
  bool has_open_turn = false;
  /// The latest one, which stays even among `records`.
  Seq model_choice = 0;
};

/// Picks the turns that meet each condition that is given. A turn reaches from its start to the start of the next one.
class TurnPicker {
 public:
  TurnPicker(std::optional<Time> before, std::span<const std::string> authors) : before_(before), authors_(authors) {}

  void add(const Record& record) {
    if (record.as<TurnStart>() != nullptr) {
      end_turn(record.seq - 1);
      start_ = record.seq;
      is_open_ = true;
      is_old_ = true;
      has_author_ = false;
    }
    // An undo or a summary that was written later does not make the turn younger.
    if (before_ && (is_open_ || start_ == 0) && record.time >= *before_) is_old_ = false;
    if (const auto* message = record.as<Message>()) {
      has_author_ = has_author_ || std::ranges::count(authors_, message->fields().author) > 0;
    }
    if (record.as<TurnEnd>() != nullptr) is_open_ = false;
    if (record.as<ModelChoice>() != nullptr) doomed_.model_choice = record.seq;
    last_ = record.seq;
  }

  Doomed finish() {
    doomed_.has_open_turn = is_open_ && is_picked();
    doomed_.is_whole = last_ != 0 && is_picked() && !has_other_turn_;
    end_turn(last_);
    return std::move(doomed_);
  }

 private:
  [[nodiscard]] bool is_picked() const { return is_old_ && (has_author_ || authors_.empty()); }

  void end_turn(Seq end) {
    if (start_ == 0) return;
    has_other_turn_ = has_other_turn_ || !is_picked();
    if (!is_picked()) return;
    doomed_.records.add(start_, end);
    ++doomed_.turns;
  }

  std::optional<Time> before_;
  std::span<const std::string> authors_;
  Doomed doomed_;
  Seq start_ = 0;
  Seq last_ = 0;
  bool is_open_ = false;
  bool is_old_ = true;
  bool has_author_ = false;
  bool has_other_turn_ = false;
};

Task<Doomed> pick_turns(Store& store, const Scope& conversation, TurnPicker picker) {
  RecordReader records(store, conversation);
  while (const StoredRecord* stored = co_await records.next()) picker.add(decode_record(*stored));
  co_return picker.finish();
}

/// What goes of a conversation that keeps some turns, and the checkpoint of what stays.
struct Plan {
  /// Summaries of doomed records that lie among those that stay.
  std::vector<Seq> summaries;
  SeqRanges records;
  std::optional<std::string> checkpoint;
};

Task<Plan> make_plan(Store& store, const Scope& conversation, const Doomed& doomed) {
  Plan plan;
  Checkpoint checkpoint;
  bool has_checkpoint = false;
  Seq last_kept = 0;
  RecordReader records(store, conversation);
  while (const StoredRecord* stored = co_await records.next()) {
    const Record record = decode_record(*stored);
    const auto* summary = record.as<Summary>();
    const auto* retraction = record.as<Retraction>();
    const bool is_still_needed = record.seq == doomed.model_choice || (retraction && retraction->from <= last_kept);
    if (doomed.records.contains(record.seq) && !is_still_needed) {
      plan.records.add(last_kept + 1, record.seq);
      continue;
    }
    if (summary != nullptr && summary->through >= doomed.records.ranges().front().from) {
      plan.summaries.push_back(record.seq);
      continue;
    }
    if (checkpoint.apply(record)) has_checkpoint = true;
    last_kept = record.seq;
  }
  if (has_checkpoint) plan.checkpoint = checkpoint.encode();
  co_return plan;
}

/// State goes first, so that it never points to what is gone. The doomed records go last, since it is from them that a
/// second run knows what is left to do.
Task<> erase_doomed(Store& store, const Scope& conversation, const Doomed& doomed) {
  const Plan plan = co_await make_plan(store, conversation, doomed);
  Batch batch;
  batch.add(StateWrite{conversation, keys::checkpoint, plan.checkpoint});
  if (doomed.has_open_turn) batch.add(keys::mark_closed(conversation));
  StateReader state(store, conversation);
  while (const StateEntry* entry = co_await state.next()) {
    if (entry->key.starts_with(keys::provider_prefix) || doomed.records.contains(record_named_by(*entry).value_or(0))) {
      batch.add(StateWrite{conversation, entry->key, std::nullopt});
    }
    if (batch.is_full()) co_await batch.write(store);
  }
  co_await batch.write(store);
  for (const Seq summary : plan.summaries) co_await store.erase_records(conversation, summary, summary);
  for (const auto& range : plan.records.ranges()) co_await store.erase_records(conversation, range.from, range.to);
}

/// An owner's or a bot's own state, but for what must outlive the history or belongs to a later conversation.
Task<> erase_own_state(Store& store, const Scope& scope) {
  std::vector<std::string> remote_keys;
  if (scope.owner.empty()) {
    for (RemoteCopy& copy : co_await read_remote_copies(store, scope.bot))
      remote_keys.push_back(std::move(copy.entry.key));
    std::ranges::sort(remote_keys);
  }
  Batch batch;
  StateReader state(store, scope);
  while (const StateEntry* entry = co_await state.next()) {
    if (entry->key.starts_with(keys::open_prefix) || std::ranges::binary_search(remote_keys, entry->key)) continue;
    batch.add(StateWrite{scope, entry->key, std::nullopt});
    if (batch.is_full()) co_await batch.write(store);
  }
  co_await batch.write(store);
}

/// What a bot or a group keeps of these people: each value whose `erase_with` names one of them.
Task<> erase_state_about(Store& store, const Scope& scope, std::span<const std::string> people) {
  constexpr std::string_view tag = "erase_with";
  Batch batch;
  StateReader state(store, scope, keys::plugin_prefix);
  while (const StateEntry* entry = co_await state.next()) {
    if (entry->value.find(tag) == std::string::npos) continue;
    const Json value = parse_json(entry->value);
    const auto person = value.find(tag);
    if (person != value.end() && person->is_string() && std::ranges::count(people, person->get<std::string>()) > 0)
      batch.add(StateWrite{scope, entry->key, std::nullopt});
    if (batch.is_full()) co_await batch.write(store);
  }
  co_await batch.write(store);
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
  if (!scope.owner.empty() || (co_await read_remote_copies(store, scope.bot)).empty()) {
    co_return co_await store.erase(scope);
  }
  // What a service still keeps must be listed at every moment, or after a crash nobody could delete it.
  ScopeReader scopes(store, scope);
  std::string erased_owner;
  while (const std::optional<Scope> below = co_await scopes.next()) {
    if (below->owner.empty() || std::exchange(erased_owner, below->owner) == below->owner) continue;
    const Scope owner{.bot = below->bot, .owner = below->owner};
    co_await store.erase(owner);
  }
  co_await erase_own_state(store, scope);
}

class Eraser {
 public:
  Eraser(Store& store, const Erasure& erasure, const Report& report)
      : store_(store), erasure_(erasure), report_(report) {}

  Task<> erase_selected(const Scope& within) {
    if (erasure_.before) return erase_old_turns(within);
    return is_live() ? erase_one_by_one(within) : erase_at_once(within);
  }

  Task<> erase_written_elsewhere(const Scope& bot) {
    ScopeReader scopes(store_, bot);
    while (const std::optional<Scope> scope = co_await scopes.next()) {
      const auto holds_it = [&](const Scope& within) { return is_within(*scope, within); };
      if (std::ranges::any_of(erasure_.selection, holds_it)) continue;
      if (!scope->conversation.empty()) {
        co_await erase_turns(*scope, TurnPicker(erasure_.before, erasure_.authors));
      } else if (!erasure_.before && !erasure_.dry_run) {
        co_await erase_state_about(store_, *scope, erasure_.authors);
      }
    }
  }

  /// One damaged conversation must not keep the others from being erased.
  std::optional<Error> unreadable;

 private:
  [[nodiscard]] bool is_live() const { return erasure_.exclusively && !erasure_.dry_run; }

  Task<> erase_old_turns(const Scope& within) {
    ScopeReader scopes(store_, within);
    while (const std::optional<Scope> scope = co_await scopes.next()) {
      if (!scope->conversation.empty()) co_await erase_turns(*scope, TurnPicker(erasure_.before, {}));
    }
  }

  Task<> erase_at_once(const Scope& within) {
    std::vector<Scope> whole;
    ScopeReader scopes(store_, within);
    while (const std::optional<Scope> scope = co_await scopes.next()) {
      if (!scope->conversation.empty() && !co_await is_draft(store_, *scope)) whole.push_back(*scope);
    }
    if (!erasure_.dry_run) co_await erase_scope(store_, within);
    for (Scope& conversation : whole) report_({.scope = std::move(conversation)});
  }

  /// Erasing a whole owner would take with it a conversation that began meanwhile, under its running turn.
  Task<> erase_one_by_one(const Scope& within) {
    ScopeReader scopes(store_, within);
    while (const std::optional<Scope> scope = co_await scopes.next()) {
      if (scope->conversation.empty()) continue;
      co_await erasure_.exclusively(*scope, [&]() -> Task<> { co_await erase_at_once(*scope); });
    }
    // Last, since the turns that were waited for may have added to it.
    ScopeReader rest(store_, within);
    while (const std::optional<Scope> scope = co_await rest.next()) {
      if (scope->conversation.empty()) co_await erase_own_state(store_, *scope);
    }
  }

  Task<> erase_turns(const Scope& conversation, const TurnPicker& picker) {
    try {
      co_await erase_readable_turns(conversation, picker);
    } catch (const Error& error) {
      if (error.code() != Errc::store_unreadable) throw;
      unreadable = error.with_message(
          fmt::format("{} was passed over; delete it whole: {}", describe(conversation), error.what()));
    }
  }

  Task<> erase_readable_turns(const Scope& conversation, const TurnPicker& picker) {
    if (!is_live()) co_return co_await erase_picked(conversation, picker);
    // Conversations that lose nothing are not held up.
    const Doomed doomed = co_await pick_turns(store_, conversation, picker);
    if (!doomed.is_whole && doomed.turns == 0) co_return;
    co_await erasure_.exclusively(conversation, [&] { return erase_picked(conversation, picker); });
  }

  Task<> erase_picked(const Scope& conversation, const TurnPicker& picker) {
    if (co_await is_draft(store_, conversation)) {
      if (!erasure_.dry_run) co_await store_.erase(conversation);
      co_return;
    }
    const Doomed doomed = co_await pick_turns(store_, conversation, picker);
    if (doomed.is_whole) {
      if (!erasure_.dry_run) co_await erase_scope(store_, conversation);
      report_({.scope = conversation});
    } else if (doomed.turns > 0) {
      if (!erasure_.dry_run) co_await erase_doomed(store_, conversation, doomed);
      report_({.scope = conversation, .turns = doomed.turns});
    }
  }

  Store& store_;
  const Erasure& erasure_;
  const Report& report_;
};

}  // namespace

Task<> erase_history(Store& store, Erasure erasure, std::function<void(const ErasedConversation&)> report) {
  Eraser eraser(store, erasure, report);
  for (const Scope& within : erasure.selection) co_await eraser.erase_selected(within);
  if (!erasure.authors.empty()) co_await eraser.erase_written_elsewhere({.bot = erasure.selection.at(0).bot});
  // Even if nothing was found: an earlier run may have ended just before this step.
  if (!erasure.dry_run && erasure.scrub) co_await store.scrub();
  if (eraser.unreadable) throw Error(*eraser.unreadable);
}

Task<> erase_span(Store& store, Scope conversation, Seq from, Seq to) {
  Doomed doomed;
  std::optional<Seq> turn_start;
  RecordReader records(store, conversation, {.from = from, .to = to});
  while (const StoredRecord* stored = co_await records.next()) {
    const Record record = decode_record(*stored);
    if (record.as<TurnStart>() != nullptr) {
      turn_start = record.seq;
    } else if (record.as<TurnEnd>() != nullptr && turn_start) {
      doomed.records.add(*std::exchange(turn_start, std::nullopt), record.seq);
    } else if (record.as<Message>() != nullptr || record.as<Note>() != nullptr || record.as<Annex>() != nullptr ||
               record.as<TurnSettings>() != nullptr) {
      doomed.records.add(record.seq, record.seq);
    }
  }
  if (!doomed.records.ranges().empty()) co_await erase_doomed(store, conversation, doomed);
}

Task<> erase_message(Store& store, Scope conversation, Seq seq) {
  const std::vector<Record> rest = co_await read_turn(store, conversation, seq);
  const Message* message = rest.empty() ? nullptr : rest.front().as<Message>();
  if (message == nullptr) {
    throw Error(Errc::not_found, fmt::format("there is no message {} in {}", seq, describe(conversation)));
  }
  if (rest.back().as<TurnEnd>() == nullptr) {
    throw Error(Errc::refused, fmt::format("the turn of message {} is still open; finish or cancel it first", seq));
  }
  Doomed doomed;
  doomed.records.add(seq, seq);
  if (message->role() == Role::user) {
    for (const Record& record : rest) {
      if (record.as<Note>() != nullptr) doomed.records.add(record.seq, record.seq);
    }
    // A turn's start is written just before its user's message.
    const std::vector<Record> turn = co_await read_turn(store, conversation, seq - 1);
    if (const TurnStart* start = turn.empty() ? nullptr : turn.front().as<TurnStart>(); start && start->id) {
      const StateWrite freeing{conversation, keys::id_prefix + *start->id, std::nullopt,
                               StateWrite::Expected{std::to_string(seq - 1)}};
      co_await store.write_state({freeing});
    }
  }
  co_await erase_doomed(store, conversation, doomed);
}

}  // namespace confab
