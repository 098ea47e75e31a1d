#include "turn/live_erasure.hpp"

#include "support/scope_exit.hpp"
#include "turn/bot_core.hpp"

namespace confab {

Task<> change_exclusively(BotCore& bot, Scope conversation, std::function<Task<>()> change) {
  const Conversations::Lease lease(*bot.conversations, conversation);
  Gate::Ticket ticket(lease->line);
  co_await ticket.wait();
  // Loading claims it from other processes. Elsewhere it is left out, so that a damaged conversation can be erased.
  if (bot.store->is_shared()) co_await lease->load();
  const ScopeExit forget([&] {
    lease->unload();
    ++bot.erasures;
  });
  co_await change();
}

Task<> erase_live(BotCore& bot, Erasure erasure, std::function<void(const ErasedConversation&)> report) {
  erasure.exclusively = [&bot](const Scope& conversation, std::function<Task<>()> change) {
    return change_exclusively(bot, conversation, std::move(change));
  };
  return erase_history(*bot.store, std::move(erasure), std::move(report));
}

Task<RemoteErasure> erase_remote_copies(BotCore& bot, Erasure erasure) {
  std::vector<Provider*> providers;
  providers.reserve(bot.assembly.listed_models.size());
  for (const Model& model : bot.assembly.listed_models)
    providers.push_back(bot.assembly.model(model.name).provider.get());
  std::vector<RemoteCopy> copies = co_await condemn_remote_copies(*bot.store, erasure);
  RemoteErasure remote =
      co_await delete_remote_copies(bot.environment, *bot.store, bot.config.name, std::move(copies), providers);
  if (!remote.remaining.empty()) {
    bot.environment.log(LogLevel::warning,
                        "a model's service still keeps erased turns, until the next try: " + remote.cause);
  }
  co_return remote;
}

}  // namespace confab
