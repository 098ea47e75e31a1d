#pragma once

#include <algorithm>
#include <confab/backoff.hpp>
#include <confab/channel.hpp>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "bot/channels/chat_queues.hpp"
#include "bot/channels/pace.hpp"
#include "bot/channels/plugin_host.hpp"
#include "bot/channels/showings.hpp"

namespace confab::channels {

struct Job;

/// What drafts show of a running turn.
enum class Streaming : std::uint8_t { none, tools, all };

/// A channel while this node runs it: what its reception and its couriers share.
struct Station {
  /// `author` has the channel's name before it.
  [[nodiscard]] bool allows(const std::string& author, const Chat& chat) const {
    const auto is_listed = [&](const std::string& id) { return allowed.contains(queues.full_id(id)); };
    return allowed.contains(author) || is_listed(chat.id) || is_listed(chat.room) || is_listed("*");
  }
  void log(LogLevel level, const std::string& message) const {
    host.environment().log(level, host.name() + ": " + message);
  }

  PluginHost& host;
  Channel& channel;
  ChatQueues queues;
  std::set<std::string> allowed;
  Signal stopping;
  Showings showings;
  /// Asked only of a channel that shows drafts: an older one may mean something else by its option `stream`.
  std::function<Streaming()> streaming;
  Pace pace{host.environment().clock()};
  /// By chat, while it has a courier: to call when its queue has grown, or the station stops.
  std::map<std::string, std::function<void()>> on_news;
};

inline bool is_store_fault(const Error& error) {
  return error.code() == Errc::store_failed || error.code() == Errc::store_conflict ||
         error.code() == Errc::store_locked;
}

constexpr Backoff channel_backoff(std::chrono::seconds(1), std::chrono::minutes(1));

/// As long as the platform asks, if it does. A rate limit that says how long is not counted as a failure.
inline Duration pause_after(const Error& error, Backoff& backoff) {
  if (!error.retry_after()) return backoff.next();
  if (error.code() != Errc::rate_limited) backoff.next();
  return std::clamp<Duration>(*error.retry_after(), Duration(100), std::chrono::hours(24));
}

/// Has the channel receive, and queues what it gets: a message that is allowed, or else what to tell its sender once.
/// Runs until it is cancelled, or another node takes over.
Task<> keep_receiving(Station& station);

/// Takes an errand from whatever stage it is in to `sending`: runs its command or its turn, or finds what a dead
/// process made of it. What it throws may pass, and leaves the errand fit for another try.
/// A file that cannot be downloaded is such a failure only while the job `may_wait`.
Task<> answer(Station& station, Job& job);

/// Answers a chat's errands and sends their replies, in order, until its queue is empty.
///
/// Do not cancel it: a send that is cut short may arrive twice. Once the station is stopping, it finishes the errand in
/// hand if that needs no pause, and returns.
Task<> serve_chat(Station& station, std::string chat);

}  // namespace confab::channels
