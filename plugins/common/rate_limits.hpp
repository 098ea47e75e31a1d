#pragma once

#include <confab/environment.hpp>
#include <map>
#include <string>

namespace confab {

/// What a service has asked not to be called for a while, by names of the caller's choosing.
class RateLimits {
 public:
  explicit RateLimits(Clock& clock) : clock_(clock) {}

  void pause(const std::string& name, Duration time);
  /// Returns when `name` may be called. Throws `rate_limited` at once if that is not before `deadline`.
  Task<> wait(std::string name, Time deadline);

 private:
  Clock& clock_;
  std::map<std::string, Time> not_before_;
};

}  // namespace confab
