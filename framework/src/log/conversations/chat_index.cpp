#include "log/conversations/chat_index.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/split.hpp>
#include <confab/text.hpp>
#include <cstdlib>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "base/strings.hpp"
#include "log/conversations/end_users.hpp"
#include "log/transcript/api_names.hpp"
#include "log/transcript/keys.hpp"

namespace confab {
namespace {

/// Owner scope: `END_USER/HEADING/AGE/CONVERSATION/SEQ` follows.
const std::string chat_entry_prefix = "chats/";
/// Conversation scope: each value is the key of an entry. A fork copies none, so its source answers for what it has.
const std::string chat_receipt_prefix = keys::front_prefix + "chat/";
const std::string latest_chats = "latest";
const std::string erased_chats = "erased";

std::string heading_for(std::string_view words) { return digest(words, 16); }

std::optional<ChatIndex::Place> place_in_entry(const Scope& owner, const std::string& key) {
  std::vector<std::string> pieces;
  boost::split(pieces, key, [](char each) { return each == '/'; });
  if (!key.starts_with(chat_entry_prefix) || pieces.size() != 6 || !is_kept_chat(pieces[4])) return std::nullopt;
  return ChatIndex::Place{{owner.bot, owner.owner, pieces[4]}, std::strtoull(pieces[5].c_str(), nullptr, 10)};
}

/// An import may have brought anything.
std::string entry_in_receipt(const std::string& stored) {
  const Json value = parse_json(stored);
  return value.is_string() ? value.get<std::string>() : std::string();
}

}  // namespace

ChatIndex::ChatIndex(Store& store, Scope owner, const std::string& end_user)
    : store_(store), owner_(std::move(owner)), prefix_(chat_entry_prefix + end_user + '/') {}

Task<std::vector<ChatIndex::Place>> ChatIndex::find(std::string_view words) const { return read(heading_for(words)); }
Task<std::vector<ChatIndex::Place>> ChatIndex::latest() const { return read(latest_chats); }

Task<std::vector<ChatIndex::Place>> ChatIndex::read(std::string heading) const {
  const KeyRange newest{.prefix = prefix_ + heading + '/', .limit = 8};
  std::vector<Place> places;
  for (const StateEntry& entry : co_await store_.list_state(owner_, newest)) {
    if (std::optional<Place> place = place_in_entry(owner_, entry.key)) places.push_back(std::move(*place));
  }
  co_return places;
}

Task<bool> ChatIndex::has_erased() const {
  co_return (co_await store_.read_state(owner_, prefix_ + erased_chats)).has_value();
}

void ChatIndex::add(std::string_view heading, std::string_view receipt, const Place& place, Time now,
                    std::vector<StateWrite>& writes) const {
  const auto age = std::numeric_limits<Duration::rep>::max() - now.time_since_epoch().count();
  std::string key = fmt::format("{}{}/{:019}/{}/{}", prefix_, heading, age, place.conversation.conversation, place.seq);
  writes.push_back({place.conversation, chat_receipt_prefix + std::string(receipt), dump_json(key)});
  writes.push_back({owner_, std::move(key), "true"});
}

void ChatIndex::list(std::string_view words, const Place& place, Time now, std::vector<StateWrite>& writes) const {
  add(heading_for(words), std::to_string(place.seq), place, now, writes);
}

void ChatIndex::list_as_latest(const Place& place, Time now, std::vector<StateWrite>& writes) const {
  add(latest_chats, latest_chats, place, now, writes);
}

Task<std::vector<StateWrite>> ChatIndex::unlist_latest(Scope conversation) const {
  std::vector<StateWrite> writes;
  if (const auto receipt = co_await store_.read_state(conversation, chat_receipt_prefix + latest_chats)) {
    if (std::string key = entry_in_receipt(*receipt); place_in_entry(owner_, key))
      writes.push_back({owner_, std::move(key), std::nullopt});
  }
  co_return writes;
}

Task<> ChatIndex::erase(Store& store, Scope conversation, const SeqRanges* records) {
  constexpr std::size_t writes_at_once = 1024;
  const Scope owner{conversation.bot, conversation.owner};
  const ChatIndex index(store, owner, co_await end_user_of(store, conversation));
  std::vector<StateWrite> writes;
  StateReader receipts(store, conversation, chat_receipt_prefix);
  while (const StateEntry* receipt = co_await receipts.next()) {
    std::string key = entry_in_receipt(receipt->value);
    const std::optional<Place> place = place_in_entry(owner, key);
    if (place && records != nullptr && !records->contains(place->seq)) continue;
    if (writes.empty()) writes.push_back({owner, index.prefix_ + erased_chats, "true"});
    if (place) writes.push_back({owner, std::move(key), std::nullopt});
    writes.push_back({conversation, receipt->key, std::nullopt});
    if (writes.size() >= writes_at_once) co_await store.write_state(std::exchange(writes, {}));
  }
  if (!writes.empty()) co_await store.write_state(writes);
}

}  // namespace confab
