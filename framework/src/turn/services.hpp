#pragma once

#include "turn/runtime.hpp"

namespace confab {

/// Runs the services of the bot's plugins and channels until it is cancelled, and returns once they have stopped.
Task<> run_services(BotRuntime& bot);

}  // namespace confab
