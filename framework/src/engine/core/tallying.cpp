#include "engine/core/bot_core.hpp"

#include <fmt/format.h>

#include "engine/core/advances.hpp"
#include "log/explain/tally.hpp"

namespace confab {

Task<> add_to_tally(BotCore& bot, const Scope& conversation, std::span<const Call> calls) {
  return add_to_tally(bot, conversation, calls, {}, nullptr);
}

Task<> add_to_tally(BotCore& bot, const Scope& conversation, std::span<const Call> calls,
                    std::span<const StateWrite> withdrawals, const TurnEnd* end) {
  if (calls.empty() && withdrawals.empty() && end == nullptr) co_return;
  if (!bot.tally) bot.tally = std::make_shared<Tally>(*bot.store);
  const Scope owner{conversation.bot, conversation.owner};
  if (const auto failure =
          co_await attempt(bot.tally->add(owner, bot.environment.clock().now(), calls, withdrawals, end))) {
    bot.environment.log(LogLevel::warning, fmt::format("`confab usage` may lack some calls: {}", failure->what()));
  }
}

}  // namespace confab
