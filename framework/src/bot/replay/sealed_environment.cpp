#include "bot/replay/sealed_environment.hpp"

#include <confab/error.hpp>
#include <confab/text.hpp>

namespace confab::replay {

std::set<std::string> SealedEnvironment::warnings() const {
  const std::scoped_lock lock(logging_);
  return warnings_;
}

void SealedEnvironment::log(LogLevel level, std::string message) {
  constexpr std::size_t most_warnings = 5;
  // A verdict that was never given is reported as an assumption.
  if (level < LogLevel::warning || message.starts_with("route: rules with a verdict are skipped")) return;
  const std::scoped_lock lock(logging_);
  if (warnings_.size() < most_warnings) warnings_.insert(excerpt(redact(std::move(message)), 300));
}

Task<> SealedEnvironment::run(std::function<void()> work) {
  work();
  co_return;
}

void SealedEnvironment::refuse(const char* what) {
  has_refused_ = true;
  Error error(Errc::unavailable, what);
  error.set_unsent();
  error.set_retryable(false);
  throw Error(error);
}

Task<std::unique_ptr<HttpResponse>> SealedEnvironment::send(const HttpRequest& /*request*/) {
  refuse("a replay has no network");
}

Task<Upgrade> SealedEnvironment::open_websocket(const HttpRequest& /*request*/, std::size_t /*max_message_bytes*/) {
  refuse("a replay has no network");
}

Task<std::unique_ptr<Process>> SealedEnvironment::start(Program program) {
  if (!program.confinement) refuse("a replay starts no program");
  return real_.processes().start(std::move(program));
}

std::filesystem::path SealedEnvironment::find(const Program& program) const {
  // A tool's program need not be on this machine.
  return program.confinement ? real_.processes().find(program) : Processes::find(program);
}

}  // namespace confab::replay
