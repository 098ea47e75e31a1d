#include "turn/services.hpp"

#include <fmt/format.h>

#include <confab/host.hpp>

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

}  // namespace

bool has_services(BotRuntime& bot) { return !bot.core().assembly.services.empty(); }

Task<> run_services(BotRuntime& bot, Signal& stop) {
  Environment& environment = bot.core().environment;
  TaskGroup turns(environment);
  TaskGroup services(environment);
  std::optional<Error> first_failure;
  for (const auto& service : bot.core().assembly.services) {
    services.spawn([&]() -> Task<> {
      PluginHost host(bot, *service.plugin, turns);
      try {
        co_await service.value->run(host);
      } catch (...) {
        if (stop.is_set()) co_return;
        first_failure.emplace(Errc::plugin_failed, fmt::format("the plugin {} failed: {}", service.plugin->name,
                                                               Error::from(std::current_exception()).what()));
        stop.set();
      }
    });
  }
  co_await stop.wait();
  bot.cancel_all();
  services.cancel_all();
  co_await services.join();
  co_await turns.join();
  if (first_failure) throw bot.core().presentable(*first_failure);
}

}  // namespace confab
