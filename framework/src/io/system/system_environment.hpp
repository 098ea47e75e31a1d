#pragma once

#include <confab/environment.hpp>
#include <functional>
#include <memory>

namespace confab {

/// The real clock, disk, network and threads, around an event loop that runs on the thread which calls `run`.
class SystemEnvironment : public Environment {
 public:
  /// Gets redacted messages, from any thread.
  using LogSink = std::function<void(LogLevel, const std::string&)>;

  explicit SystemEnvironment(LogSink sink);
  /// On an event loop that someone else runs, so not for `run`. `executor` must run one handler at a time.
  SystemEnvironment(LogSink sink, const boost::asio::any_io_executor& executor);
  ~SystemEnvironment() override;

  /// Runs the event loop until `task` ends, and rethrows what it throws. May be called again.
  void run(Task<> task);

  boost::asio::any_io_executor executor() override;
  Clock& clock() override;
  Workers& workers() override;
  Files& files() override;
  Network& network() override;
  Processes& processes() override;
  std::uint64_t random() override;
  [[nodiscard]] std::optional<std::string> variable(std::string_view name) const override;
  void hide(std::string_view secret) override;
  void stop_hiding(std::string_view secret) override;
  [[nodiscard]] std::string redact(std::string diagnostic) const override;
  [[nodiscard]] std::string redact_content(std::string content) const override;
  void log(LogLevel level, std::string message) override;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace confab
