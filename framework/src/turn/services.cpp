#include "turn/services.hpp"

#include <confab/host.hpp>

#include "transcript/keys.hpp"
#include "turn/bot_core.hpp"

namespace confab {
namespace {

class PluginHost : public Host {
 public:
  PluginHost(BotRuntime& bot, const ReadyPlugin& plugin) : bot_(bot), plugin_(plugin) {}

  [[nodiscard]] Environment& environment() const override { return bot_.core().environment; }
  [[nodiscard]] State state() const override {
    return {bot_.store(), {.bot = bot_.config().name}, keys::plugin_prefix + plugin_.name + '/'};
  }

  Task<Outcome> send(Prompt prompt, Listener listener) override {
    return bot_.send(std::move(prompt), std::move(listener));
  }
  Task<CommandReply> run_command(CommandLine command) override { return bot_.run_command(std::move(command)); }
  Task<std::optional<Outcome>> proceed(Address address, Listener listener) override {
    return bot_.proceed(std::move(address), {}, std::move(listener));
  }

 private:
  BotRuntime& bot_;
  const ReadyPlugin& plugin_;
};

}  // namespace

Task<> run_services(BotRuntime& bot) {
  TaskGroup running(bot.core().environment);
  for (const auto& service : bot.core().assembly.services) {
    running.spawn([&]() -> Task<> {
      PluginHost host(bot, *service.plugin);
      co_await service.value->run(host);
    });
  }
  Signal never;
  co_await boost::asio::this_coro::throw_if_cancelled(false);
  co_await attempt(never.wait());
  running.cancel_all();
  co_await running.join();
}

}  // namespace confab
