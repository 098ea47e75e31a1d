#include "engine/history/live.hpp"

#include "base/scope_exit.hpp"
#include "engine/core/bot_core.hpp"

namespace confab {
namespace {

Task<> change_in_line(BotCore& bot, Scope conversation, std::function<Task<>()> change) {
  // Or its old window, with the erased text, would stay in memory until others had pushed it out.
  const ScopeExit let_go([&] { bot.conversations->forget_if_idle(conversation); });
  Hold lease = bot.hold(conversation);
  co_await lease.wait();
  if (bot.store->is_shared()) {
    // Loading claims it from other processes, even if it is then too damaged to read.
    const std::optional<Error> failure = co_await attempt(lease->load());
    if (failure && failure->code() != Errc::store_unreadable) throw Error(*failure);
  }
  const ScopeExit forget([&] { lease->unload(); });
  co_await change();
}

ProviderSource providers_of(BotCore& bot) {
  return [&bot] {
    std::vector<Provider*> providers;
    providers.reserve(bot.assembly.models.listed().size());
    for (const Model& model : bot.assembly.models.listed())
      providers.push_back(bot.assembly.models.get(model.name).provider.get());
    return providers;
  };
}

void warn_of_remaining(const BotCore& bot, const RemoteErasure& remote) {
  if (remote.remaining.empty()) return;
  bot.environment.log(LogLevel::warning,
                      "a model's service still keeps erased turns, until the next try: " + remote.cause);
}

}  // namespace

Task<Deletion> delete_live(BotCore& bot, Erasure erasure, OnErased report) {
  erasure.exclusively = [&bot](const Scope& conversation, std::function<Task<>()> change) {
    return change_in_line(bot, conversation, std::move(change));
  };
  Deletion deletion =
      co_await delete_history(bot.environment, *bot.store, std::move(erasure), providers_of(bot), std::move(report));
  warn_of_remaining(bot, deletion.remote);
  co_return deletion;
}

Task<RemoteErasure> finish_deletions(BotCore& bot, Scope within) {
  RemoteErasure remote = co_await finish_deletions(bot.environment, *bot.store, std::move(within), providers_of(bot));
  warn_of_remaining(bot, remote);
  co_return remote;
}

}  // namespace confab
