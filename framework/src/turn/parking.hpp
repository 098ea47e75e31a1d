#pragma once

#include "turn/bot_core.hpp"
#include "turn/runtime.hpp"

/// What can be done with a parked turn. Each waits in the conversation's line; `BotRuntime` has the contracts.
namespace confab {

Task<std::optional<Outcome>> find_parked_turn(BotCore& bot, Scope scope);
Task<std::optional<Outcome>> proceed_with_parked_turn(BotCore& bot, Address address, Continuation continuation,
                                                      Listener listener);
Task<std::optional<Outcome>> dismiss_parked_turn(BotCore& bot, Scope scope);

}  // namespace confab
