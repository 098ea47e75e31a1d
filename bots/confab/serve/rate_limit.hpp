#pragma once

#include <algorithm>
#include <chrono>
#include <confab/environment.hpp>
#include <optional>
#include <string>
#include <unordered_map>

namespace confab::serve {

/// Gives each user so many requests a minute, all of which may come at once.
class RateLimit {
 public:
  using Moment = std::chrono::sys_time<std::chrono::microseconds>;

  explicit RateLimit(std::size_t per_minute) : cost_(minute / static_cast<std::int64_t>(per_minute)) {}

  /// Counts a request, or says how long until there is room for one.
  std::optional<Duration> admit(const std::string& user, Moment now) {
    if (std::chrono::abs(now - last_sweep_) > minute) {
      std::erase_if(paid_off_, [now](const auto& entry) { return entry.second <= now; });
      last_sweep_ = now;
    }
    Moment& paid_off = paid_off_[user];
    // The upper bound matters only when the clock is set back.
    paid_off = std::clamp(paid_off, now, now + minute);
    const auto excess = paid_off + cost_ - (now + minute);
    if (excess.count() > 0) return std::chrono::ceil<Duration>(excess);
    paid_off += cost_;
    return std::nullopt;
  }

 private:
  static constexpr std::chrono::microseconds minute = std::chrono::minutes(1);

  std::chrono::microseconds cost_;
  /// When each user's allowance is whole again.
  std::unordered_map<std::string, Moment> paid_off_;
  Moment last_sweep_;
};

}  // namespace confab::serve
