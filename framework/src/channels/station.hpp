#pragma once

#include <algorithm>
#include <confab/channel.hpp>
#include <set>
#include <string>

#include "channels/chat_queues.hpp"
#include "turn/plugin_host.hpp"

namespace confab::channels {

/// A channel while this node runs it: what its reception and its couriers share.
struct Station {
  /// Whether `author` may talk to the bot in `chat`. Both have the channel's name before them.
  [[nodiscard]] bool allows(const std::string& author, const std::string& chat) const {
    return allowed.contains(queues.full_id("*")) || allowed.contains(author) || allowed.contains(chat);
  }
  void log(LogLevel level, const std::string& message) const {
    host.environment().log(level, host.name() + ": " + message);
  }

  PluginHost& host;
  Channel& channel;
  ChatQueues queues;
  std::set<std::string> allowed;
  Signal stopping;
};

/// The pauses between tries of something that keeps failing.
class Backoff {
 public:
  Duration after(const Error& error) {
    constexpr Duration longest = std::chrono::minutes(1);
    if (error.retry_after()) return std::clamp<Duration>(*error.retry_after(), Duration(100), std::chrono::hours(24));
    return std::min<Duration>(std::chrono::seconds(1 << std::min(failures_++, 6)), longest);
  }
  void reset() { failures_ = 0; }
  [[nodiscard]] int failures() const { return failures_; }

 private:
  int failures_ = 0;
};

}  // namespace confab::channels
