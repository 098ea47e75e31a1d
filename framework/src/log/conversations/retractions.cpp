#include "log/conversations/retractions.hpp"

#include <fmt/format.h>

#include <charconv>

#include "log/conversations/conversations.hpp"
#include "log/conversations/index_keys.hpp"
#include "log/transcript/images.hpp"
#include "log/transcript/reader.hpp"

namespace confab {
namespace {

std::string retraction_key(Seq seq) { return fmt::format("{}{:020}", index_keys::undone_prefix, seq); }

Seq seq_in(std::string_view digits) {
  Seq seq = 0;
  std::from_chars(digits.begin(), digits.end(), seq);
  return seq;
}

/// The first and the last record of each range that is retracted by record `last`.
Task<std::vector<RecordRead>> ends_of_retracted(Store& store, const Scope& conversation, Seq last) {
  SeqRanges retracted;
  StateReader marks(store, conversation, index_keys::undone_prefix);
  while (const StateEntry* mark = co_await marks.next()) {
    if (retraction_marked_by(mark->key) > last) break;
    retracted.add(seq_in(mark->value), retraction_marked_by(mark->key));
  }
  std::vector<RecordRead> reads;
  for (const auto& [from, to] : retracted.ranges()) {
    reads.push_back({conversation, {from, to, Direction::forward, 1}});
    reads.push_back({conversation, {from, to, Direction::backward, 1}});
  }
  co_return reads;
}

}  // namespace

StateWrite mark_retraction(const Scope& conversation, Seq seq, const Retraction& retraction) {
  return {conversation, retraction_key(seq), std::to_string(retraction.from)};
}

Seq retraction_marked_by(std::string_view key) {
  return key.starts_with(index_keys::undone_prefix) ? seq_in(key.substr(index_keys::undone_prefix.size())) : 0;
}

StateWrite mark_gaps(const Scope& conversation) { return {conversation, index_keys::gaps, "true"}; }

std::optional<StateWrite> RetractionMarker::mark_for(const Scope& conversation, const Record& record) {
  if (const auto* undo = record.as<Retraction>()) return mark_retraction(conversation, record.seq, *undo);
  if (record.as<TurnStart>() == nullptr) return std::nullopt;
  const std::uint64_t before = std::exchange(turn_, record.turn);
  return before != 0 && record.turn != before + 1 ? std::optional(mark_gaps(conversation)) : std::nullopt;
}

Task<std::optional<Record>> first_turn_start(Store& store, Scope conversation) {
  RecordReader records(store, std::move(conversation), {.limit = 2});
  while (const StoredRecord* stored = co_await records.next()) {
    if (Record record = decode_without_images(*stored); record.as<TurnStart>() != nullptr) co_return record;
  }
  co_return std::nullopt;
}

Task<Seq> end_of_retractions(Store& store, Scope conversation, Seq last) {
  for (KeyRange unread{index_keys::undone_prefix, retraction_key(last)};;) {
    const std::vector<StateEntry> marks = co_await store.list_state(conversation, unread);
    if (marks.empty()) co_return last;
    for (const StateEntry& mark : marks) {
      if (seq_in(mark.value) <= last + 1) last = retraction_marked_by(mark.key);
    }
    unread.after = marks.back().key;
  }
}

Task<std::optional<TurnRuns>> read_standing_runs(Store& store, Scope conversation, Seq last) {
  if (co_await store.read_state(conversation, index_keys::gaps)) co_return std::nullopt;
  TurnRuns runs;
  const std::optional<Record> first = co_await first_turn_start(store, conversation);
  const auto end = co_await store.read(conversation, {.to = last, .direction = Direction::backward, .limit = 1});
  if (!first || end.empty()) co_return runs;

  std::uint64_t next = first->turn;
  const std::vector<RecordRead> reads = co_await ends_of_retracted(store, conversation, last);
  const std::vector<std::vector<StoredRecord>> ends = co_await store.read_each(reads);
  for (std::size_t at = 0; at + 1 < ends.size(); at += 2) {
    if (ends[at].empty() || ends[at + 1].empty()) continue;
    const Record oldest = decode_without_images(ends[at].front());
    // Any other record belongs to a turn that began before the range, and so stands.
    const std::uint64_t from = oldest.turn + (oldest.as<TurnStart>() != nullptr ? 0 : 1);
    const std::uint64_t to = decode_without_images(ends[at + 1].front()).turn;
    if (from > to) continue;
    if (from > next) runs.emplace_back(next, from - 1);
    next = std::max(next, to + 1);
  }
  if (const std::uint64_t newest = decode_without_images(end.front()).turn; newest >= next)
    runs.emplace_back(next, newest);
  co_return runs;
}

}  // namespace confab
