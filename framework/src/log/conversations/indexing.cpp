#include "log/conversations/indexing.hpp"

#include <algorithm>

#include "log/conversations/counts.hpp"
#include "log/conversations/index_keys.hpp"
#include "log/conversations/retractions.hpp"
#include "log/transcript/reader.hpp"

namespace confab {
namespace {

/// A quick turn moves its conversation once, and not with each of its commits.
constexpr Duration place_precision = std::chrono::seconds(1);

}  // namespace

bool awaits_approval_after(const Record& record, bool awaited) {
  if (const auto* parked = record.as<Parked>())
    return std::ranges::any_of(parked->calls, [](const Parked::Call& call) { return call.needs != Approval::none; });
  return awaited && record.as<Resumed>() == nullptr && record.as<TurnEnd>() == nullptr &&
         record.as<TurnStart>() == nullptr;
}

Task<std::optional<Record>> read_parking(Store& store, Scope conversation) {
  RecordReader records(store, std::move(conversation), {.direction = Direction::backward, .limit = 8});
  while (const StoredRecord* stored = co_await records.next()) {
    Record record = decode_record(*stored);
    if (record.as<Parked>() != nullptr) co_return record;
    if (!awaits_approval_after(record, true)) break;
  }
  co_return std::nullopt;
}

Task<std::optional<ListPlace>> read_place(Store& store, Scope conversation) {
  if (const auto stored = co_await store.read_state(conversation, index_keys::place))
    co_return index_keys::decode_place(*stored);
  const auto end = co_await store.read(conversation, {.direction = Direction::backward, .limit = 1});
  if (end.empty()) co_return std::nullopt;
  const Record last = decode_record(end.front());
  std::optional<Record> parking;
  if (last.as<TurnEnd>() == nullptr) parking = co_await read_parking(store, std::move(conversation));
  co_return ListPlace{last.time, parking && awaits_approval_after(*parking, false), false};
}

// A place that is not stored is left too, since the backfill may have entered it there by now.
void add_move(const Scope& conversation, const std::optional<ListPlace>& from, const ListPlace& to,
              std::vector<StateWrite>& writes) {
  if (from == to) return;
  if (from) index_keys::leave(conversation, *from, writes);
  index_keys::enter(conversation, to, writes);
  writes.push_back({conversation, index_keys::place, index_keys::encode(to)});
}

ListPlace add_index_writes(const Scope& conversation, const std::optional<ListPlace>& from,
                           std::span<const Record> records, Time now, std::vector<StateWrite>& writes) {
  ListPlace to{now, from && from->awaits_approval};
  bool moves = !from || now - from->time >= place_precision;
  bool has_figures = from && !from->is_stored;
  for (const Record& record : records) {
    to.awaits_approval = awaits_approval_after(record, to.awaits_approval);
    moves = moves || record.as<TurnStart>() != nullptr;
    has_figures = has_figures || has_counts(record);
    if (const auto* undo = record.as<Retraction>()) writes.push_back(mark_retraction(conversation, record.seq, *undo));
  }
  if (from && !moves) to.time = from->time;
  add_move(conversation, from, to, writes);
  if (has_figures && !records.empty()) writes.push_back(index_keys::mark_due(conversation, records.back().seq));
  return to;
}

Task<> add_index_writes(Store& store, Append& append) {
  if (append.records.empty()) co_return;
  std::optional<ListPlace> from;
  if (append.follows != 0) from = co_await read_place(store, append.conversation);
  add_move(append.conversation, from, {decode_record(append.records.back()).time}, append.state);
}

}  // namespace confab
