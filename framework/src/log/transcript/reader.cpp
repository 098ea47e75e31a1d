#include "log/transcript/reader.hpp"

#include <algorithm>
#include <confab/text.hpp>
#include <nlohmann/json.hpp>

#include "log/transcript/images.hpp"
#include "log/transcript/keys.hpp"

namespace confab {

RecordReader::RecordReader(Store& store, Scope conversation, RecordRange range)
    : store_(store), conversation_(std::move(conversation)), unread_(range) {}

Task<const StoredRecord*> RecordReader::next() {
  if (position_ == page_.size()) {
    if (unread_.from > unread_.to) co_return nullptr;
    page_ = co_await store_.read(conversation_, unread_);
    position_ = 0;
    if (page_.empty()) co_return nullptr;
    if (unread_.direction == Direction::forward) {
      unread_.from = page_.back().seq + 1;
    } else {
      unread_.to = page_.back().seq - 1;
    }
  }
  co_return &page_[position_++];
}

void RecordReader::skip_to_before(Seq seq) {
  while (position_ < page_.size() && page_[position_].seq >= seq) ++position_;
  unread_.to = std::min(unread_.to, std::max<Seq>(seq, 1) - 1);
}

StandingReader::StandingReader(Store& store, Scope conversation, Seq from, Seq to)
    : records_(store, std::move(conversation),
               {.from = from, .to = to, .direction = Direction::backward, .limit = 128}) {}

Task<std::optional<Record>> StandingReader::next() {
  while (const StoredRecord* stored = co_await records_.next()) {
    Record record = stored->seq < images_from_ ? decode_without_images(*stored) : decode_record(*stored);
    const auto* retraction = record.as<Retraction>();
    if (retraction == nullptr) co_return record;
    records_.skip_to_before(retraction->from);
  }
  co_return std::nullopt;
}

Task<std::vector<Message>> read_messages_before(Store& store, Scope conversation, Seq before, std::size_t limit) {
  std::vector<Message> messages;
  StandingReader reader(store, std::move(conversation), 1, std::max<Seq>(before, 1) - 1);
  ImageLoad images;
  while (messages.size() < limit) {
    const std::optional<Record> record = co_await reader.next();
    if (!record) break;
    if (const auto* message = record->as<Message>()) images.add(messages.emplace_back(*message));
    if (images.is_too_heavy()) reader.leave_out_images_before(last_seq);
  }
  co_return messages;
}

Task<Seq> retraction_start(Store& store, Scope conversation, Seq turn_start) {
  StandingReader reader(store, std::move(conversation), 1, turn_start - 1);
  Seq start = turn_start;
  while (const std::optional<Record> record = co_await reader.next()) {
    // The end of a turn that was rolled back comes too, but none of its messages.
    if (record->as<TurnEnd>() != nullptr) start = record->seq + 1;
    if (record->as<Message>() != nullptr || record->as<Annex>() != nullptr) co_return start;
  }
  co_return 1;
}

Task<std::vector<Record>> read_turn(Store& store, Scope conversation, Seq turn_start) {
  std::vector<Record> records;
  RecordReader reader(store, std::move(conversation), {.from = turn_start, .limit = 8});
  while (const StoredRecord* stored = co_await reader.next()) {
    if (records.empty() && stored->seq != turn_start) break;
    if (records.emplace_back(decode_record(*stored)).as<TurnEnd>() != nullptr) break;
  }
  co_return records;
}

Task<IdUse> look_up_id(Store& store, Scope conversation, std::string id) {
  const std::string key = keys::id_prefix + id;
  const std::optional<std::string> start = co_await store.read_state(conversation, key);
  if (!start || co_await store.read_state(conversation, keys::draft)) co_return IdUse();
  const auto seq = parse_json(*start).get<Seq>();
  if (seq == 0) co_return IdUse{.went_aside = true};
  co_return IdUse{co_await read_turn(store, std::move(conversation), seq)};
}

Task<bool> has_open_turn(Store& store, Scope conversation) {
  const StateWrite mark = keys::mark_open(conversation);
  co_return (co_await store.read_state(mark.scope, mark.key)).has_value();
}

Task<std::optional<std::uint64_t>> open_turn_number(Store& store, Scope conversation) {
  if (!co_await has_open_turn(store, conversation)) co_return std::nullopt;
  const auto newest = co_await store.read(conversation, {.direction = Direction::backward, .limit = 1});
  co_return newest.empty() ? std::nullopt : std::optional(decode_record(newest.front()).turn);
}

}  // namespace confab
