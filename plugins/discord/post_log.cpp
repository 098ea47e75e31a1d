#include "post_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/async.hpp>
#include <utility>

namespace confab::discord {

void PostLog::open(State state) {
  state_ = std::move(state);
  opened_.set();
}

Task<Json> PostLog::begin(const Outgoing& message) {
  constexpr std::size_t max_rooms = 10'000;
  if (!state_) co_await within(environment_, usual_wait, [this] { return opened_.wait(); });
  if (!state_) throw Error(Errc::unavailable, "the channel has not started yet");
  const State state = *state_;
  const std::string& room = message.chat.room;
  const std::string entry_key = "posting/" + room;
  const Json stored = co_await state.get(entry_key);
  const std::string stored_key = text_field(stored, {"key"});

  if (latest_.size() >= max_rooms) latest_.clear();
  const Post before = std::exchange(latest_[room], Post());
  std::uint64_t after = std::max(before.bound, number_of(message.reply_to));
  if (stored_key == message.key) {
    after = number_of(text_field(stored, {"after"}));
  } else if (!before.is_made || before.key != stored_key || message.reply_to.empty()) {
    const Json newest = co_await api_.look_up(fmt::format("/channels/{}/messages?limit=1", room));
    for (const Json& one : newest) after = std::max(after, number_of(text_field(one, {"id"})));
  }
  latest_[room] = {message.key, after};
  if (stored_key == message.key) co_return co_await first_own_message(room, after);

  const Json entry{
      {"key", message.key}, {"after", std::to_string(after)}, {"erase_with", "discord:" + message.chat.id}};
  co_await state.set(entry_key, entry);
  co_return nullptr;
}

void PostLog::end(const Outgoing& message, const std::string& id) {
  const auto found = latest_.find(message.chat.room);
  if (found != latest_.end()) found->second = {message.key, std::max(found->second.bound, number_of(id)), true};
}

Task<Json> PostLog::first_own_message(std::string room, std::uint64_t after) {
  constexpr int max_pages = 10;
  constexpr std::size_t page_size = 100;
  const Identity me = co_await api_.identity();
  for (int pages = 0; pages < max_pages; ++pages) {
    const Json page =
        co_await api_.look_up(fmt::format("/channels/{}/messages?after={}&limit={}", room, after, page_size));
    for (auto message = page.rbegin(); message != page.rend(); ++message) {
      if (text_field(*message, {"author", "id"}) == me.id) co_return *message;
    }
    if (page.size() < page_size) break;
    after = number_of(text_field(page.front(), {"id"}));
  }
  co_return nullptr;
}

}  // namespace confab::discord
