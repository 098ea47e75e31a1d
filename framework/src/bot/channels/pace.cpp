#include "bot/channels/pace.hpp"

#include <algorithm>

namespace confab::channels {

Duration Pace::until(const std::string& chat, Time Limits::* limit) const {
  const Time now = clock_.now();
  const auto found = chats_.find(chat);
  return found == chats_.end() || now < last_noted_ ? Duration(0) : std::max(found->second.*limit - now, Duration(0));
}

Duration Pace::until_draft(const std::string& chat) const { return until(chat, &Limits::draft); }
Duration Pace::until_message(const std::string& chat) const { return until(chat, &Limits::message); }

Duration Pace::take_slot() {
  // Platforms take 30 to 50 calls a second from a bot.
  constexpr Duration between_slots(50);
  const Time now = clock_.now();
  const Time slot = now < last_noted_ ? now : std::max(now, next_slot_);
  next_slot_ = slot + between_slots;
  return slot - now;
}

void Pace::note_draft(const std::string& chat, Duration interval) { put_off(chat, interval, std::min(interval, gap)); }
void Pace::note_message(const std::string& chat, Duration interval) { put_off(chat, std::min(interval, gap), {}); }

void Pace::note_failure(const std::string& chat, const Error& error) {
  if (!error.retry_after()) return;
  const Duration pause = std::min<Duration>(*error.retry_after(), std::chrono::hours(24));
  put_off(chat, pause, pause);
}

void Pace::put_off(const std::string& chat, Duration draft, Duration message) {
  const Time now = clock_.now();
  if (now < last_noted_) next_slot_ = now;
  std::erase_if(chats_, [&](const auto& one) {
    return now < last_noted_ || std::max(one.second.draft, one.second.message) <= now;
  });
  last_noted_ = now;
  Limits& limits = chats_[chat];
  limits = {std::max(limits.draft, now + draft), std::max(limits.message, now + message)};
}

}  // namespace confab::channels
