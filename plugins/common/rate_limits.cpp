#include "common/rate_limits.hpp"

#include <algorithm>
#include <confab/error.hpp>

namespace confab {

void RateLimits::pause(const std::string& name, Duration time) {
  const Time now = clock_.now();
  std::erase_if(not_before_, [now](const auto& entry) { return entry.second <= now; });
  Time& end = not_before_[name];
  // The clock counts whole milliseconds.
  end = std::max(end, now + time + Duration(1));
}

Task<> RateLimits::wait(std::string name, Time deadline) {
  for (;;) {
    const auto found = not_before_.find(name);
    const Time now = clock_.now();
    if (found == not_before_.end() || found->second <= now) co_return;
    const Duration rest = found->second - now;
    if (found->second > deadline) {
      Error error(Errc::rate_limited, "the platform's rate limit is reached");
      error.set_retry_after(rest);
      throw Error(error);
    }
    co_await clock_.sleep(rest);
  }
}

}  // namespace confab
