#include "io/system/system_environment.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <confab/files.hpp>
#include <confab/network.hpp>
#include <confab/processes.hpp>
#include <cstdlib>
#include <random>

#include "base/redactor.hpp"
#include "io/net/system_network.hpp"
#include "io/system/services.hpp"

namespace confab {

struct SystemEnvironment::Parts {
  explicit Parts(const boost::asio::any_io_executor& given)
      : loop(given ? nullptr : std::make_unique<boost::asio::io_context>(1)),
        executor(given ? given : boost::asio::any_io_executor(loop->get_executor())) {}

  LogSink sink;
  Redactor redactor;
  std::random_device random;
  /// Null on the executor of another.
  std::unique_ptr<boost::asio::io_context> loop;
  boost::asio::any_io_executor executor;
  std::unique_ptr<Clock> clock = make_system_clock(executor);
  std::unique_ptr<Files> files = make_system_files();
  std::unique_ptr<Workers> workers = make_system_workers(executor);
  std::unique_ptr<Network> network;
  std::unique_ptr<Processes> processes;
};

SystemEnvironment::SystemEnvironment(LogSink sink) : SystemEnvironment(std::move(sink), {}) {}

SystemEnvironment::SystemEnvironment(LogSink sink, const boost::asio::any_io_executor& executor)
    : parts_(std::make_unique<Parts>(executor)) {
  parts_->sink = std::move(sink);
  parts_->network = make_system_network(*this);
  parts_->processes = make_system_processes(*this);
}

SystemEnvironment::~SystemEnvironment() {
  // These use the other parts through `this`.
  parts_->processes.reset();
  parts_->network.reset();
}

void SystemEnvironment::run(Task<> task) {
  boost::asio::io_context& loop = *parts_->loop;
  const auto keep_running = boost::asio::make_work_guard(loop);
  std::exception_ptr failure;
  boost::asio::co_spawn(loop, std::move(task), [&](const std::exception_ptr& thrown) {
    failure = thrown;
    loop.stop();
  });
  loop.restart();
  loop.run();
  // Lets tasks that were just cancelled unwind while all that they use still exists.
  loop.restart();
  loop.poll();
  if (failure) std::rethrow_exception(failure);
}

boost::asio::any_io_executor SystemEnvironment::executor() { return parts_->executor; }
Clock& SystemEnvironment::clock() { return *parts_->clock; }
Workers& SystemEnvironment::workers() { return *parts_->workers; }
Files& SystemEnvironment::files() { return *parts_->files; }
Network& SystemEnvironment::network() { return *parts_->network; }
Processes& SystemEnvironment::processes() { return *parts_->processes; }

std::uint64_t SystemEnvironment::random() { return std::uniform_int_distribution<std::uint64_t>()(parts_->random); }

std::optional<std::string> SystemEnvironment::variable(std::string_view name) const {
  const char* value =
      std::getenv(std::string(name).c_str());  // NOLINT(concurrency-mt-unsafe): none is set once threads run
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

void SystemEnvironment::hide(std::string_view secret) { parts_->redactor.hide(secret); }
void SystemEnvironment::stop_hiding(std::string_view secret) { parts_->redactor.stop_hiding(secret); }

std::string SystemEnvironment::redact(std::string diagnostic) const {
  return parts_->redactor.diagnostic(std::move(diagnostic));
}

std::string SystemEnvironment::redact_content(std::string content) const {
  return parts_->redactor.content(std::move(content));
}

void SystemEnvironment::log(LogLevel level, std::string message) {
  if (parts_->sink) parts_->sink(level, redact(std::move(message)));
}

}  // namespace confab
