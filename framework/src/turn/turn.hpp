#pragma once

#include "turn/bot.hpp"
#include "turn/bot_core.hpp"

/// Both need the conversation loaded, its line held, and `running` set. They throw only if the turn could not be
/// opened or taken up; after that, a failure is an outcome.
namespace confab {

/// Stores the prompt, and takes its turn to the end.
Task<Outcome> run_turn(BotCore& bot, std::shared_ptr<Conversation> conversation, Prompt prompt, Listener listener);

/// Takes the conversation's open turn to the end.
Task<Outcome> recover_turn(BotCore& bot, std::shared_ptr<Conversation> conversation, Listener listener);

/// The outcome of a turn that ended so, and whose last reply had `text`.
Outcome make_outcome(const Scope& conversation, std::optional<std::string> id, const TurnEnd& end, std::string text);

}  // namespace confab
