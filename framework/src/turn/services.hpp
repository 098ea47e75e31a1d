#pragma once

#include "turn/runtime.hpp"

namespace confab {

bool has_services(BotRuntime& bot);

/// Runs the services of the bot's plugins and channels until `stop` is set or one of them fails, which is thrown.
/// It then cancels the bot's turns and the services, and waits for them.
Task<> run_services(BotRuntime& bot, Signal& stop);

}  // namespace confab
