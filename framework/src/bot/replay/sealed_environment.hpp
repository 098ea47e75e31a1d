#pragma once

#include <confab/environment.hpp>
#include <confab/network.hpp>
#include <confab/processes.hpp>
#include <mutex>
#include <set>
#include <string>

namespace confab::replay {

/// An environment in the past: its time of day is set by hand, it has no network, and it starts only the confined
/// programs that read documents. Work that blocks is done at once, since nothing else is waiting.
class SealedEnvironment final : public Environment, Clock, Workers, Network, Processes {
 public:
  explicit SealedEnvironment(Environment& real) : real_(real), now_(real.clock().now()) {}

  void set_time(Time now) { now_ = now; }
  /// The first few different ones that were logged.
  [[nodiscard]] std::set<std::string> warnings() const;
  /// Whether something has asked for the network or a program.
  [[nodiscard]] bool has_refused() const { return has_refused_; }

  boost::asio::any_io_executor executor() override { return real_.executor(); }
  Clock& clock() override { return *this; }
  Workers& workers() override { return *this; }
  Files& files() override { return real_.files(); }
  Network& network() override { return *this; }
  Processes& processes() override { return *this; }
  std::uint64_t random() override { return real_.random(); }
  [[nodiscard]] std::optional<std::string> variable(std::string_view name) const override {
    return real_.variable(name);
  }
  void hide(std::string_view secret) override { real_.hide(secret); }
  [[nodiscard]] std::string redact(std::string text) const override { return real_.redact(std::move(text)); }
  [[nodiscard]] std::string redact_content(std::string text) const override {
    return real_.redact_content(std::move(text));
  }
  void log(LogLevel level, std::string message) override;

 private:
  [[nodiscard]] Time now() const override { return now_; }
  AlarmId set_alarm(Duration delay, std::function<void()> ring) override {
    return real_.clock().set_alarm(delay, std::move(ring));
  }
  void cancel_alarm(AlarmId alarm) override { real_.clock().cancel_alarm(alarm); }
  Task<> run(std::function<void()> work) override;
  Task<std::unique_ptr<HttpResponse>> send(const HttpRequest& request) override;
  Task<Upgrade> open_websocket(const HttpRequest& request, std::size_t max_message_bytes) override;
  Task<std::unique_ptr<Process>> start(Program program) override;
  [[nodiscard]] std::filesystem::path find(const Program& program) const override;
  [[noreturn]] void refuse(const char* what);

  Environment& real_;
  Time now_;
  bool has_refused_ = false;
  mutable std::mutex logging_;
  std::set<std::string> warnings_;
};

}  // namespace confab::replay
