#pragma once

#include <fmt/format.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "simulation/dice.hpp"

namespace confab::simulation {

/// How often each kind of fault comes, in percent of its occasions. All zero once the faults are healed.
struct Weather {
  /// At a request, a tool's start, an acknowledgement or an outcome.
  std::size_t crash = 0;
  std::size_t full_disk = 0;
  std::size_t network = 0;
  std::size_t cancel = 0;
  std::size_t plugin = 0;
};

using Counts = std::map<std::string_view, std::uint64_t>;

/// What outlives the simulated processes: chance, the weather, the trace of events, and the verdict.
class World {
 public:
  World(std::uint64_t seed, bool prints_trace) : dice(seed), prints_trace_(prints_trace) {}

  /// Adds to the trace. Two runs with equal digests had equal traces.
  template <class... Arguments>
  void note(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    add_to_trace(fmt::format(format, std::forward<Arguments>(arguments)...));
  }
  /// Notes and counts something that the summary reports. `what` is a literal.
  void count(std::string_view what);
  /// Ends the run as a failure. Only the first counts.
  template <class... Arguments>
  void fail(int promise, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    add_failure(promise, fmt::format(format, std::forward<Arguments>(arguments)...));
  }

  /// `on_crash` is called at most once, from anywhere in the process.
  void begin_life(const Clock& clock, std::function<void()> on_crash);
  void end_life();
  /// From here on the process reaches neither disk nor network, and nobody hears what it says.
  void crash();
  /// Crashes as often as the weather has it.
  void risk_crash();
  [[nodiscard]] bool is_alive() const { return is_alive_; }

  void heal();
  /// Whether the faults were healed before `time`.
  [[nodiscard]] bool was_healed_at(Time time) const { return healed_at_ && *healed_at_ < time; }
  [[nodiscard]] bool is_healed() const { return healed_at_.has_value(); }
  [[nodiscard]] Time now() const { return clock_ != nullptr ? clock_->now() : last_seen_; }

  [[nodiscard]] std::uint64_t digest() const { return digest_; }
  [[nodiscard]] const Counts& counts() const { return counts_; }
  [[nodiscard]] const std::optional<std::string>& failure() const { return failure_; }

  Dice dice;
  Weather weather;

 private:
  void add_to_trace(std::string_view event);
  void add_failure(int promise, const std::string& what);

  bool prints_trace_;
  std::uint64_t digest_ = 0;
  Counts counts_;
  std::optional<std::string> failure_;
  const Clock* clock_ = nullptr;
  Time last_seen_ = std::chrono::sys_days(std::chrono::year(2026) / 3 / 1);
  std::optional<Time> healed_at_;
  std::function<void()> on_crash_;
  bool is_alive_ = false;
};

}  // namespace confab::simulation
