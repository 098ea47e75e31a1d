#include "log/conversations/own_calls.hpp"

#include <confab/text.hpp>
#include <nlohmann/json.hpp>

#include "log/transcript/images.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/reader.hpp"

namespace confab {
namespace {

/// The calls that the turn which is open at record `last` had made by then.
Task<std::size_t> calls_so_far(Store& store, const Scope& conversation, Seq last) {
  RecordReader reader(store, conversation, {.to = last, .direction = Direction::backward, .limit = 8});
  while (const StoredRecord* stored = co_await reader.next()) {
    const Record record = decode_without_images(*stored);
    if (const auto* step = record.as<Step>()) co_return step->calls.size();
    if (record.as<TurnStart>() != nullptr || record.as<TurnEnd>() != nullptr) break;
  }
  co_return 0;
}

Task<CallCursor> first_own_call(Store& store, const Scope& conversation) {
  CallCursor cursor{.author = conversation.owner};
  if (const std::optional<std::string> inherited = co_await store.read_state(conversation, keys::inherited)) {
    cursor.through = parse_json(*inherited).get<Seq>();
    cursor.counted = co_await calls_so_far(store, conversation, cursor.through);
  }
  co_return cursor;
}

Task<SeqRanges> read_tallied(Store& store, const Scope& conversation) {
  SeqRanges tallied;
  if (const std::optional<std::string> stored = co_await store.read_state(conversation, keys::tallied)) {
    for (const Json& range : parse_json(*stored)) tallied.add(range.at(0).get<Seq>(), range.at(1).get<Seq>());
  }
  co_return tallied;
}

}  // namespace

Task<> visit_own_calls(Store& store, Scope conversation, std::function<void(const OwnCall&)> visit) {
  CallCursor start;
  co_await visit_own_calls(store, std::move(conversation), start, std::move(visit), {});
}

// Each step and end lists all of its turn's calls so far. A turn may stay parked for ever, so a call counts where it
// is first listed.
Task<> visit_own_calls(Store& store, Scope conversation, CallCursor& cursor, std::function<void(const OwnCall&)> visit,
                       OnTurnEnd on_end) {
  const SeqRanges tallied = co_await read_tallied(store, conversation);
  if (cursor.through == 0) cursor = co_await first_own_call(store, conversation);
  std::size_t& counted = cursor.counted;
  std::string& author = cursor.author;
  RecordReader reader(store, conversation, {.from = cursor.through + 1});
  while (const StoredRecord* stored = co_await reader.next()) {
    const Record record = decode_without_images(*stored);
    const auto count_call = [&](const std::string& user, const Call& call) {
      visit({record.seq, record.time, user, call, tallied.contains(record.seq)});
    };
    const auto count_new = [&](const std::vector<Call>& calls) {
      for (; counted < calls.size(); ++counted) count_call(author, calls[counted]);
    };
    if (const auto* message = record.as<Message>(); message != nullptr && message->role() == Role::user)
      author = message->fields().author.empty() ? conversation.owner : message->fields().author;
    if (const auto* side = record.as<SideCall>()) count_call(side->user, side->call);
    if (const auto* step = record.as<Step>()) count_new(step->calls);
    if (const auto* end = record.as<TurnEnd>()) {
      count_new(end->calls);
      if (on_end) on_end(record.time, author, *end);
    }
    if (record.as<TurnStart>() != nullptr) counted = 0;
    cursor.through = record.seq;
  }
}

}  // namespace confab
