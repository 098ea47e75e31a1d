#pragma once

#include <confab/environment.hpp>
#include <confab/network.hpp>
#include <cstdint>
#include <random>

#include "cases/side_services.hpp"

namespace confab::cases {

/// The world as a case's bot sees it, which is the same on every run. Its clock shows the time of the current turn and
/// stands still, though alarms ring as usual. Its random numbers repeat, and its side services are recorded.
class CaseEnvironment : public Environment, private Clock, private Network {
 public:
  CaseEnvironment(Environment& real, SideServices& services, Take& take)
      : real_(real), services_(services), take_(take), now_(take.script.time) {}

  void begin(const Step& step) {
    if (step.number > 1) now_ += step.after;
    dice_.seed(static_cast<std::uint64_t>(step.number));
  }

  boost::asio::any_io_executor executor() override { return real_.executor(); }
  Clock& clock() override { return *this; }
  Workers& workers() override { return real_.workers(); }
  Files& files() override { return real_.files(); }
  Network& network() override { return *this; }
  Processes& processes() override { return real_.processes(); }
  std::uint64_t random() override { return dice_(); }
  [[nodiscard]] std::optional<std::string> variable(std::string_view name) const override {
    return real_.variable(name);
  }
  void hide(std::string_view secret) override { real_.hide(secret); }
  [[nodiscard]] std::string redact(std::string diagnostic) const override {
    return real_.redact(std::move(diagnostic));
  }
  [[nodiscard]] std::string redact_content(std::string content) const override {
    return real_.redact_content(std::move(content));
  }
  /// What follows from a case's failure would only hide its report.
  void log(LogLevel level, std::string message) override {
    const bool is_consequence = message.find(Take::stopped) != std::string::npos;
    real_.log(is_consequence ? LogLevel::debug : level, std::move(message));
  }

 private:
  [[nodiscard]] Time now() const override { return now_; }
  AlarmId set_alarm(Duration delay, std::function<void()> ring) override {
    return real_.clock().set_alarm(delay, std::move(ring));
  }
  void cancel_alarm(AlarmId alarm) override { real_.clock().cancel_alarm(alarm); }

  Task<std::unique_ptr<HttpResponse>> send(const HttpRequest& request) override {
    return services_.send(take_, request);
  }
  Task<Upgrade> open_websocket(const HttpRequest& request, std::size_t max_message_bytes) override {
    return real_.network().open_websocket(request, max_message_bytes);
  }

  Environment& real_;
  SideServices& services_;
  Take& take_;
  Time now_;
  std::mt19937_64 dice_;
};

}  // namespace confab::cases
