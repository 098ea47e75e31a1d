#include "log/history/record_erasure.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "log/conversations/end_users.hpp"
#include "log/conversations/index_keys.hpp"
#include "log/conversations/indexing.hpp"
#include "log/conversations/pauses.hpp"
#include "log/conversations/retractions.hpp"
#include "log/conversations/summing.hpp"
#include "log/conversations/vector_marks.hpp"
#include "log/history/derived.hpp"
#include "log/history/draft.hpp"
#include "log/history/kept_spending.hpp"
#include "log/transcript/checkpoint.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/reader.hpp"
#include "log/transcript/turn_view.hpp"

namespace confab {
namespace {

/// Decodes a range of records, and lets turns run in between, which a store in memory never would.
class YieldingReader {
 public:
  YieldingReader(Store& store, const Scope& conversation, RecordRange range = {})
      : records_(store, conversation, range) {}

  Task<std::optional<Record>> next() {
    constexpr std::uint64_t records_at_once = 32;
    if (count_++ % records_at_once == 0) co_await let_turns_run();
    const StoredRecord* stored = co_await records_.next();
    co_return stored != nullptr ? std::optional(decode_record(*stored)) : std::nullopt;
  }

 private:
  RecordReader records_;
  std::uint64_t count_ = 0;
};

/// A turn reaches from its start to the start of the next one.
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
    if (const auto* mark = record.as<HandoffMark>(); mark != nullptr && !mark->by.empty())
      has_author_ = has_author_ || std::ranges::count(authors_, mark->by) > 0;
    const auto* side = record.as<SideCall>();
    if (side != nullptr && std::ranges::count(authors_, side->user) > 0 && (!before_ || record.time < *before_))
      side_calls_.push_back(record.seq);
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
    for (const Seq call : std::exchange(side_calls_, {})) {
      if (start_ == 0 || !is_picked()) doomed_.records.add(call, call);
    }
    if (start_ == 0) return;
    has_other_turn_ = has_other_turn_ || !is_picked();
    if (!is_picked()) return;
    doomed_.records.add(start_, end);
    ++doomed_.turns;
  }

  std::optional<Time> before_;
  std::span<const std::string> authors_;
  Doomed doomed_;
  /// The authors' since the turn's start. One that ends late stands behind someone else's turn, and names them there.
  std::vector<Seq> side_calls_;
  Seq start_ = 0;
  Seq last_ = 0;
  bool is_open_ = false;
  bool is_old_ = true;
  bool has_author_ = false;
  bool has_other_turn_ = false;
};

/// What goes of a conversation that keeps some turns, and the checkpoint of what stays.
struct Plan {
  /// Summaries of doomed records that lie among those that stay.
  std::vector<Seq> summaries;
  SeqRanges records;
  std::optional<std::string> checkpoint;
  std::optional<HandoffMark> pause;
};

Task<Plan> make_plan(Store& store, const Scope& conversation, const Doomed& doomed) {
  Plan plan;
  Checkpoint checkpoint;
  bool has_checkpoint = false;
  Seq last_kept = 0;
  YieldingReader records(store, conversation);
  while (const std::optional<Record> next = co_await records.next()) {
    const Record& record = *next;
    const auto* summary = record.as<Summary>();
    const auto* retraction = record.as<Retraction>();
    const bool ends_pause = checkpoint.pause && handoff_of({&record, 1}) == Handoff::ended;
    const bool is_still_needed =
        ends_pause || record.seq == doomed.model_choice || (retraction && retraction->from <= last_kept);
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
  // The turn that named its end user may be among those that go.
  if (std::string end_user = co_await end_user_of(store, conversation); !end_user.empty()) {
    checkpoint.end_user = std::move(end_user);
    has_checkpoint = true;
  }
  if (has_checkpoint) plan.checkpoint = checkpoint.encode();
  plan.pause = std::move(checkpoint.pause);
  co_return plan;
}

/// Whether a turn goes that came after one that stays.
Task<bool> leaves_gap(Store& store, const Scope& conversation, const Doomed& doomed) {
  if (doomed.turns == 0) co_return false;
  const std::optional<Record> first = co_await first_turn_start(store, conversation);
  co_return doomed.records.ranges().size() > 1 || (first && !doomed.records.contains(first->seq));
}

bool is_mark_of_any(const StateEntry& entry, const SeqRanges& records) {
  const Seq retraction = retraction_marked_by(entry.key);
  return retraction != 0 && records.contains(retraction);
}

/// That is in its user's words, or tells of them.
bool gives_reason_for_pause(const Record& record) {
  return record.as<HandoffMark>() != nullptr && !record.as<HandoffMark>()->reason.empty();
}

/// The last turn's records, newest first, if it is open or parked.
Task<std::vector<Record>> read_unfinished_turn(Store& store, const Scope& conversation) {
  std::vector<Record> turn;
  YieldingReader records(store, conversation, {.direction = Direction::backward, .limit = 8});
  while (std::optional<Record> record = co_await records.next()) {
    if (record->as<TurnEnd>() != nullptr) break;
    if (turn.emplace_back(std::move(*record)).as<TurnStart>() != nullptr) co_return turn;
  }
  co_return std::vector<Record>();
}

/// The final pass gives its calls their results.
Task<> cancel_unfinished_turn(Store& store, const Scope& conversation, const std::vector<Record>& newest_first) {
  TurnEnd end{.status = Status::cancelled, .error = Error(Errc::cancelled, "a part of it was deleted")};
  const auto step = std::ranges::find_if(newest_first, [](const Record& each) { return each.as<Step>() != nullptr; });
  if (step != newest_first.end()) {
    end.usage = step->as<Step>()->usage;
    end.calls = step->as<Step>()->calls;
  }
  const Seq revision = co_await store.revision(conversation);
  const Record record{revision + 1, newest_first.front().turn, newest_first.front().time, std::move(end)};
  const std::optional<std::string> stored = co_await store.read_state(conversation, keys::checkpoint);
  Checkpoint checkpoint = stored ? Checkpoint::decode(*stored) : Checkpoint();
  Append closing{conversation, revision, {encode_record(record)}, {keys::mark_closed(conversation)}};
  if (checkpoint.apply(record)) closing.state.push_back({conversation, keys::checkpoint, checkpoint.encode()});
  const std::optional<ListPlace> place = co_await read_place(store, conversation);
  closing.state.push_back(index_keys::mark_recent(conversation, {place ? place->time : record.time}, record.seq));
  co_await store.append(closing);
}

Task<> erase_settings_from(Store& store, const Scope& conversation, Seq from) {
  YieldingReader records(store, conversation, {.from = from});
  while (const std::optional<Record> record = co_await records.next()) {
    if (record->as<TurnSettings>() != nullptr) co_await store.erase_records(conversation, record->seq, record->seq);
  }
}

}  // namespace

Task<Doomed> pick_turns(Store& store, const Scope& conversation, std::optional<Time> before,
                        std::span<const std::string> authors) {
  TurnPicker picker(before, authors);
  YieldingReader records(store, conversation);
  while (const std::optional<Record> record = co_await records.next()) picker.add(*record);
  co_return picker.finish();
}

Task<Doomed> pick_spans(Store& store, const Scope& conversation, const SeqRanges& spans) {
  Doomed doomed;
  for (const SeqRanges::Range& span : spans.ranges()) {
    Seq turn_start = 0;
    YieldingReader records(store, conversation, {.from = span.from, .to = span.to});
    while (const std::optional<Record> record = co_await records.next()) {
      const auto* annex = record->as<Annex>();
      if (annex != nullptr && annex->name == directive_annex) doomed.has_directive = true;
      if (record->as<TurnStart>() != nullptr) {
        turn_start = record->seq;
      } else if (record->as<TurnEnd>() != nullptr && turn_start != 0) {
        doomed.records.add(std::exchange(turn_start, 0), record->seq);
        ++doomed.turns;
      } else if (record->as<Message>() != nullptr || record->as<Note>() != nullptr || annex != nullptr ||
                 record->as<TurnSettings>() != nullptr || gives_reason_for_pause(*record)) {
        doomed.records.add(record->seq, record->seq);
      }
    }
  }
  co_return doomed;
}

// State goes first, so that it never points to what is gone. The doomed records go last, since it is from them that a
// second run knows what is left to do.
Task<> erase_doomed(Store& store, const Scope& conversation, const Doomed& doomed) {
  const Plan plan = co_await make_plan(store, conversation, doomed);
  co_await erase_derived(store, conversation, &doomed.records);
  co_await take_out_of_sums(store, conversation);
  Batch batch;
  if (co_await leaves_gap(store, conversation, doomed)) batch.add(mark_gaps(conversation));
  batch.add(StateWrite{conversation, keys::checkpoint, plan.checkpoint});
  std::optional<HandoffMark> earlier_pause;
  if (const std::optional<PausedConversation> paused = co_await read_pause(store, conversation))
    earlier_pause = HandoffMark{paused->state, paused->since};
  relist_pause(conversation, earlier_pause, plan.pause, batch.append.state);
  if (doomed.has_open_turn) {
    batch.add(keys::mark_closed(conversation));
    if (const std::optional<ListPlace> place = co_await read_place(store, conversation); place && place->is_stored)
      batch.add(index_keys::mark_recent(conversation, {place->time}, 0));
  }
  StateReader state(store, conversation);
  while (const StateEntry* entry = co_await state.next()) {
    if (entry->key.starts_with(keys::provider_prefix) || doomed.records.contains(record_named_by(*entry).value_or(0)) ||
        is_mark_of_any(*entry, plan.records)) {
      batch.add(StateWrite{conversation, entry->key, std::nullopt});
    }
    if (batch.is_full()) co_await batch.write(store);
  }
  co_await batch.write(store);
  co_await note_erased_vectors(store, conversation);
  for (const Seq summary : plan.summaries) co_await store.erase_records(conversation, summary, summary);
  for (const auto& range : plan.records.ranges()) co_await store.erase_records(conversation, range.from, range.to);
}

Task<Doomed> erase_spans(Store& store, const Scope& conversation, SeqRanges spans) {
  Doomed doomed = co_await pick_spans(store, conversation, spans);
  const std::vector<Record> unfinished = co_await read_unfinished_turn(store, conversation);
  const Seq end = spans.ranges().back().to;
  if (!unfinished.empty() && (unfinished.back().seq <= end || doomed.has_directive)) {
    co_await cancel_unfinished_turn(store, conversation, unfinished);
    if (unfinished.front().seq <= end) spans.add(end, last_seq);
    doomed = co_await pick_spans(store, conversation, spans);
  }
  if (doomed.has_directive) co_await erase_settings_from(store, conversation, spans.ranges().front().from);
  if (doomed.turns > 0) co_await keep_spending(store, conversation, doomed.records);
  if (!doomed.records.ranges().empty()) co_await erase_doomed(store, conversation, doomed);
  co_return doomed;
}

}  // namespace confab
