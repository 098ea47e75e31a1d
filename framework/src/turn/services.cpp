#include "turn/services.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/host.hpp>

#include "support/time.hpp"
#include "transcript/keys.hpp"
#include "turn/bot_core.hpp"

namespace confab {
namespace {

class PluginHost : public Host {
 public:
  PluginHost(BotRuntime& bot, const ReadyPlugin& plugin, TaskGroup& turns)
      : bot_(bot), plugin_(plugin), turns_(turns) {}

  [[nodiscard]] Environment& environment() const override { return bot_.core().environment; }
  [[nodiscard]] State state() const override {
    return {bot_.store(), {.bot = bot_.config().name}, keys::plugin_prefix + plugin_.name + '/'};
  }

  Task<Outcome> send(Prompt prompt, Listener listener) override {
    return sheltered(bot_.send(std::move(prompt), std::move(listener)));
  }
  Task<CommandReply> run_command(CommandLine command) override {
    return sheltered(bot_.run_command(std::move(command)));
  }
  Task<std::optional<Outcome>> proceed(Address address, Listener listener) override {
    return sheltered(bot_.proceed(std::move(address), {}, std::move(listener)));
  }

 private:
  /// A turn's coroutine must never be cancelled, as the service that awaits it may be.
  template <class T>
  Task<T> sheltered(Task<T> work) {
    std::optional<T> result;
    std::exception_ptr failure;
    Signal ended;
    turns_.start_now([&]() -> Task<> {
      try {
        result.emplace(co_await std::move(work));
      } catch (...) {
        failure = std::current_exception();
      }
      ended.set();
    });
    co_await ended.wait_uninterrupted();
    if (failure) std::rethrow_exception(failure);
    co_return std::move(*result);
  }

  BotRuntime& bot_;
  const ReadyPlugin& plugin_;
  TaskGroup& turns_;
};

Task<> keep_running(BotRuntime& bot, const ReadyPlugin& plugin, const Service& service, TaskGroup& turns) {
  constexpr Duration longest_pause = std::chrono::minutes(5);
  Environment& environment = bot.core().environment;
  for (Duration pause = std::chrono::seconds(1);; pause = std::min(2 * pause, longest_pause)) {
    PluginHost host(bot, plugin, turns);
    const std::optional<Error> failure = co_await attempt(service.run(host));
    if (!failure || failure->code() == Errc::cancelled) co_return;
    environment.log(LogLevel::error, fmt::format("the service of {} failed, and starts again in {}: {}", plugin.name,
                                                 format_duration(pause), failure->what()));
    co_await environment.clock().sleep(pause);
  }
}

}  // namespace

Task<> run_services(BotRuntime& bot, Signal& stop) {
  TaskGroup turns(bot.core().environment);
  TaskGroup services(bot.core().environment);
  for (const auto& service : bot.core().assembly.services)
    services.spawn([&] { return keep_running(bot, *service.plugin, *service.value, turns); });
  co_await stop.wait();
  services.cancel_all();
  co_await services.join();
  co_await turns.join();
}

}  // namespace confab
