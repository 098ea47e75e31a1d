#pragma once

#include "turn/bot.hpp"
#include "turn/bot_core.hpp"

/// The way from a message to its turn: checks, repeated ids, the conversation's line, and its open turn.
namespace confab {

/// Throws `invalid_input` for names that cannot be stored.
Scope scope_of(const BotCore& bot, const Address& address);

/// See `Bot::send`.
Task<Outcome> take_message(BotCore& bot, Prompt prompt, Listener listener);

/// Waits in the conversation's line, then finishes its open turn, if it has one.
Task<std::optional<Outcome>> finish_open_turn(BotCore& bot, Scope scope, Listener listener);

}  // namespace confab
