#pragma once

#include <confab/environment.hpp>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace confab::cli {

/// Does blocking work at once. Where nothing else is waiting, a small read costs less than waking a thread for it.
class UnthreadedEnvironment final : public Environment, Workers {
 public:
  explicit UnthreadedEnvironment(Environment& real) : real_(real) {}

  boost::asio::any_io_executor executor() override { return real_.executor(); }
  Clock& clock() override { return real_.clock(); }
  Workers& workers() override { return *this; }
  Files& files() override { return real_.files(); }
  Network& network() override { return real_.network(); }
  Processes& processes() override { return real_.processes(); }
  std::uint64_t random() override { return real_.random(); }
  [[nodiscard]] std::optional<std::string> variable(std::string_view name) const override {
    return real_.variable(name);
  }
  void hide(std::string_view secret) override { real_.hide(secret); }
  void stop_hiding(std::string_view secret) override { real_.stop_hiding(secret); }
  [[nodiscard]] std::string redact(std::string text) const override { return real_.redact(std::move(text)); }
  [[nodiscard]] std::string redact_content(std::string text) const override {
    return real_.redact_content(std::move(text));
  }
  void log(LogLevel level, std::string message) override { real_.log(level, std::move(message)); }

 private:
  Task<> run(std::function<void()> work) override {
    work();
    co_return;
  }

  Environment& real_;
};

}  // namespace confab::cli
