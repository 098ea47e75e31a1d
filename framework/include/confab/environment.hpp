#pragma once

#include <chrono>
#include <confab/task.hpp>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace confab {

class Files;
class Network;
class Processes;

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;

/// Bot's thread only.
class Clock {
 public:
  using AlarmId = std::pair<std::int64_t, std::uint64_t>;

  virtual ~Clock() = default;

  /// The time of day. It can jump; alarms do not follow such jumps.
  [[nodiscard]] virtual Time now() const = 0;
  /// Calls `ring` once, from the event loop, unless the alarm is cancelled first. Prefer `Alarm`.
  virtual AlarmId set_alarm(Duration delay, std::function<void()> ring) = 0;
  /// Does nothing for an alarm that has rung.
  virtual void cancel_alarm(AlarmId alarm) = 0;

  /// Throws if the awaiting task is cancelled.
  Task<> sleep(Duration delay);
};

/// An alarm that is cancelled when it goes out of scope.
class Alarm {
 public:
  Alarm(Clock& clock, Duration delay, std::function<void()> ring)
      : clock_(clock), id_(clock.set_alarm(delay, std::move(ring))) {}
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm() { clock_.cancel_alarm(id_); }

 private:
  Clock& clock_;
  Clock::AlarmId id_;
};

/// Threads for work that blocks.
class Workers {
 public:
  virtual ~Workers() = default;

  /// Runs `work` on another thread and rethrows what it throws. It returns only when the work has ended, cancelled or
  /// not, so `work` may refer to the caller's locals. Several pieces of work may run at once.
  virtual Task<> run(std::function<void()> work) = 0;
};

enum class LogLevel : std::uint8_t { debug, notice, warning, error };

/// Everything outside the process. Code that takes it from here runs unchanged in a simulation.
/// It outlives every bot, plugin, provider and store made with it.
class Environment {
 public:
  virtual ~Environment() = default;

  [[nodiscard]] virtual boost::asio::any_io_executor executor() = 0;
  [[nodiscard]] virtual Clock& clock() = 0;
  [[nodiscard]] virtual Workers& workers() = 0;
  [[nodiscard]] virtual Files& files() = 0;
  [[nodiscard]] virtual Network& network() = 0;
  [[nodiscard]] virtual Processes& processes() = 0;
  /// Unpredictable, except in a simulation.
  [[nodiscard]] virtual std::uint64_t random() = 0;
  /// An environment variable.
  [[nodiscard]] virtual std::optional<std::string> variable(std::string_view name) const = 0;

  /// From now on, `secret` is removed from logs, errors and tool results. Secret options are hidden already.
  virtual void hide(std::string_view secret) = 0;
  /// For a secret that has been replaced and is worthless, so that what is hidden does not grow without end.
  virtual void stop_hiding(std::string_view /*secret*/) {}
  /// `diagnostic` as valid UTF-8, without the hidden secrets.
  [[nodiscard]] virtual std::string redact(std::string diagnostic) const = 0;
  /// As `redact`, but spares secrets under 8 bytes: in content they are more likely ordinary words.
  [[nodiscard]] virtual std::string redact_content(std::string content) const = 0;
  /// Redacts `message`. Safe from any thread.
  virtual void log(LogLevel level, std::string message) = 0;
};

}  // namespace confab
