#include "log/conversations/origin.hpp"

#include <confab/error.hpp>

#include "log/conversations/claims.hpp"
#include "log/transcript/reader.hpp"

namespace confab {
namespace {

bool may_be_erased(const Origin& origin) {
  return !origin.landmarks.empty() && !(origin.is_running && origin.is_running());
}

Task<bool> write_unless_erased(Origin origin, StateWrite write) {
  const bool is_personal =
      write.value && (!write.scope.owner.empty() || write.value->find(R"("erase_with")") != std::string::npos);
  std::vector<StateWrite> writes;
  writes.push_back(std::move(write));
  if (!is_personal) co_return co_await origin.store->write_state(writes);
  co_return co_await origin.write_state(std::move(writes));
}

}  // namespace

Task<bool> all_remain(Store& store, Scope conversation, Landmarks landmarks) {
  if (landmarks.empty()) co_return true;
  auto sought = landmarks.begin();
  RecordReader records(store, std::move(conversation), {.from = sought->first, .to = landmarks.rbegin()->first});
  while (sought != landmarks.end()) {
    const StoredRecord* stored = co_await records.next();
    if (stored == nullptr || stored->seq > sought->first) co_return false;
    if (stored->seq == sought->first && decode_record(*stored).time != (sought++)->second) co_return false;
  }
  co_return true;
}

Task<Origin> Origin::latest(Environment& environment, Store& store, Scope conversation) {
  Origin origin{&environment, &store, std::move(conversation)};
  RecordReader records(store, origin.conversation, {.direction = Direction::backward, .limit = 4});
  try {
    while (const StoredRecord* stored = co_await records.next()) {
      const Record record = decode_record(*stored);
      if (record.as<TurnStart>() == nullptr && record.as<TurnEnd>() == nullptr) continue;
      origin.landmarks.emplace(record.seq, record.time);
      break;
    }
  } catch (const Error& error) {
    // Commands that do not read the conversation work in a damaged one too.
    if (error.code() != Errc::store_unreadable) throw;
  }
  co_return origin;
}

Task<bool> Origin::is_erased() const {
  co_return may_be_erased(*this) && !co_await all_remain(*store, conversation, landmarks);
}

Task<> Origin::unless_erased(std::function<Task<>()> work) const {
  std::unique_ptr<Claim> no_erasure;
  if (may_be_erased(*this)) no_erasure = co_await claim_erasure(*environment, *store, conversation);
  if (co_await is_erased()) throw Error(Errc::cancelled, "the conversation was deleted meanwhile");
  co_await work();
}

Task<bool> Origin::write_state(std::vector<StateWrite> writes) const {
  bool held = false;
  co_await unless_erased([&]() -> Task<> { held = co_await store->write_state(writes); });
  co_return held;
}

detail::StateWriter Origin::writer() const {
  if (landmarks.empty()) return {};
  return [origin = *this](StateWrite write) { return write_unless_erased(origin, std::move(write)); };
}

}  // namespace confab
