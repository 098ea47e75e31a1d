#include "log/conversations/indexing.hpp"

#include <algorithm>

#include "log/conversations/index_keys.hpp"
#include "log/conversations/retractions.hpp"
#include "log/transcript/keys.hpp"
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

bool awaits_approval_after(std::span<const Record> records, bool awaited) {
  for (const Record& record : records) awaited = awaits_approval_after(record, awaited);
  return awaited;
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

Task<std::optional<ListPlace>> read_stored_place(Store& store, Scope conversation) {
  // In this order, since the mark may be settled in between.
  const StateWrite mark = index_keys::mark_recent(conversation, {}, 0);
  std::optional<std::string> stored = co_await store.read_state(mark.scope, mark.key);
  if (!stored) stored = co_await store.read_state(conversation, index_keys::place);
  if (!stored) co_return std::nullopt;
  co_return index_keys::decode_place(*stored);
}

Task<std::optional<ListPlace>> read_place(Store& store, Scope conversation) {
  if (const std::optional<ListPlace> stored = co_await read_stored_place(store, conversation)) co_return stored;
  const auto end = co_await store.read(conversation, {.direction = Direction::backward, .limit = 1});
  if (end.empty()) co_return std::nullopt;
  const Record last = decode_record(end.front());
  std::optional<Record> parking;
  if (last.as<TurnEnd>() == nullptr) parking = co_await read_parking(store, std::move(conversation));
  co_return ListPlace{last.time, parking && awaits_approval_after(*parking, false), false};
}

void add_move(const Scope& conversation, const std::optional<ListPlace>& from, const ListPlace& to,
              std::vector<StateWrite>& writes) {
  if (from) index_keys::leave(conversation, *from, writes);
  index_keys::enter(conversation, to, writes);
  writes.push_back({conversation, index_keys::place, index_keys::encode(to)});
}

void add_index_writes(Append& append, std::span<const Record> records, Time now, OwnMark& mark) {
  if (records.empty()) return;
  ListPlace to{now, awaits_approval_after(records, mark.awaits_approval)};
  bool starts_turn = false;
  for (const Record& record : records) {
    starts_turn = starts_turn || record.as<TurnStart>() != nullptr;
    if (const auto* undo = record.as<Retraction>())
      append.state.push_back(mark_retraction(append.conversation, record.seq, *undo));
  }
  if (mark.time && !starts_turn && now - *mark.time < place_precision) to.time = *mark.time;
  if (!mark.stands || starts_turn || mark.time != to.time || mark.awaits_approval != to.awaits_approval)
    append.state.push_back(index_keys::mark_recent(append.conversation, to, records.back().seq));
  mark.time = to.time;
  mark.awaits_approval = to.awaits_approval;
  for (const StateWrite& write : append.state) {
    if (write.key.starts_with(keys::open_prefix)) mark.stands = write.value.has_value();
  }
}

void add_index_writes(Append& append) {
  if (append.records.empty()) return;
  const Record last = decode_record(append.records.back());
  if (append.follows == 0) {
    add_move(append.conversation, std::nullopt, {last.time}, append.state);
  } else {
    append.state.push_back(index_keys::mark_recent(append.conversation, {last.time}, last.seq));
  }
}

}  // namespace confab
