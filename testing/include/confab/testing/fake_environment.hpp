#pragma once

#include <boost/asio/io_context.hpp>
#include <confab/environment.hpp>
#include <confab/error.hpp>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

namespace confab {
class Redactor;
}

namespace confab::testing {

/// Starts at 2026-03-01 00:00 UTC, and moves only when told to.
class FakeClock : public Clock {
 public:
  [[nodiscard]] Time now() const override { return now_; }
  AlarmId set_alarm(Duration delay, std::function<void()> ring) override;
  void cancel_alarm(AlarmId alarm) override { alarms_.erase(alarm); }

  /// Jumps to the next alarm and rings it. Returns false if there is none.
  bool ring_next();
  /// Rings no alarm.
  void advance(Duration time) { now_ += time; }

 private:
  Time now_ = std::chrono::sys_days(std::chrono::year(2026) / 3 / 1);
  std::map<AlarmId, std::function<void()>> alarms_;
  std::uint64_t serial_ = 0;
};

/// One thread, with time that jumps ahead whenever nothing else can run. Blocking work runs on that thread, later.
/// Asking for a part that the test has not supplied throws.
class FakeEnvironment : public Environment, private Workers {
 public:
  FakeEnvironment();
  ~FakeEnvironment() override;

  /// Runs until `task` ends, and throws if it never can.
  void run(Task<> task);
  template <class T>
  T run(Task<T> task) {
    std::optional<T> result;
    run(keep(std::move(task), result));
    return std::move(*result);
  }
  /// The code of the `Error` that `task` throws, if it does.
  template <class T>
  std::optional<Errc> error_of(Task<T> task) {
    try {
      run(std::move(task));
    } catch (const Error& error) {
      return error.code();
    }
    return std::nullopt;
  }
  /// Starts `task` without waiting for it. It must not throw.
  void start(Task<> task);
  /// Runs all that can run without time passing.
  void settle();

  boost::asio::any_io_executor executor() override { return loop_.get_executor(); }
  FakeClock& clock() override { return clock_; }
  Workers& workers() override { return *this; }
  Files& files() override;
  Network& network() override;
  Processes& processes() override;
  std::uint64_t random() override { return random_(); }
  [[nodiscard]] std::optional<std::string> variable(std::string_view name) const override;
  void hide(std::string_view secret) override;
  [[nodiscard]] std::string redact(std::string text) const override;
  [[nodiscard]] std::string redact_content(std::string text) const override;
  void log(LogLevel, std::string message) override { logged.push_back(redact(std::move(message))); }

  /// The only environment variables that there are.
  std::map<std::string, std::string, std::less<>> variables;
  std::vector<std::string> logged;
  Files* given_files = nullptr;
  Network* given_network = nullptr;
  Processes* given_processes = nullptr;

 private:
  template <class T>
  static Task<> keep(Task<T> task, std::optional<T>& result) {
    result.emplace(co_await std::move(task));
  }
  Task<> run(std::function<void()> work) override;

  FakeClock clock_;
  std::unique_ptr<Redactor> redactor_;
  std::mt19937_64 random_{1};
  boost::asio::io_context loop_{1};
};

}  // namespace confab::testing
