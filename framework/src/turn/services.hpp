#pragma once

#include "turn/runtime.hpp"

namespace confab {

/// Runs the services of an open bot's plugins until `stop` is set. It then cancels them, and waits for the turns that
/// they began.
Task<> run_services(BotRuntime& bot, Signal& stop);

}  // namespace confab
