#pragma once

#include <confab/environment.hpp>
#include <functional>
#include <memory>
#include <vector>

namespace confab::cli {

/// Brings process signals to the loop's thread for as long as it lives.
class SignalWatch {
 public:
  SignalWatch(Environment& environment, const std::vector<int>& numbers, std::function<void(int number)> on_signal);
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch();

  /// Gives the signals their usual effect again.
  void release();

 private:
  struct Parts;
  std::shared_ptr<Parts> parts_;
};

/// Calls `stop` on the first SIGINT or SIGTERM. A second one ends the process at once.
class StopOnSignal {
 public:
  StopOnSignal(Environment& environment, std::function<void()> stop);

 private:
  SignalWatch watch_;
};

}  // namespace confab::cli
