#include "bot/channels/logged_turns.hpp"

#include <optional>
#include <utility>

#include "log/transcript/reader.hpp"

namespace confab::channels {
namespace {

Task<std::vector<Record>> read_first_turn(Store& store, Scope conversation, RecordRange range,
                                          std::optional<std::string> id) {
  RecordReader records(store, conversation, range);
  while (const StoredRecord* stored = co_await records.next()) {
    const Record record = decode_record(*stored);
    const auto* start = record.as<TurnStart>();
    if (start != nullptr && (!id || start->id == id)) co_return co_await read_turn(store, conversation, record.seq);
  }
  co_return std::vector<Record>();
}

}  // namespace

Task<std::vector<Record>> read_turn_at(Store& store, Scope conversation, Seq seq) {
  return read_first_turn(store, std::move(conversation), {.to = seq, .direction = Direction::backward, .limit = 16},
                         std::nullopt);
}

Task<std::vector<Record>> read_turn_opened_by(Store& store, Scope conversation, std::string id, Seq after) {
  return read_first_turn(store, std::move(conversation), {.from = after + 1}, std::move(id));
}

}  // namespace confab::channels
