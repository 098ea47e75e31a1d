#pragma once

#include <functional>

#include "history/erasure.hpp"
#include "history/remote_erasure.hpp"

/// Erasure in a bot that is open; `BotRuntime::core` gives the first argument. Neither function may be called from
/// within a turn of a conversation that it touches, since it would wait for itself.
namespace confab {

struct BotCore;

/// Runs `change`, which may edit the conversation in the store, after the turns that are running or waiting there and
/// before later ones. Whatever the bot has cached of the conversation is read again afterwards.
Task<> change_exclusively(BotCore& bot, Scope conversation, std::function<Task<>()> change);

/// As `erase_history`, taking one conversation at a time as above. Other conversations go on meanwhile.
Task<> erase_live(BotCore& bot, Erasure erasure, std::function<void(const ErasedConversation&)> report);

/// Deletes what model services keep of the conversations that `erasure` touches. A copy that cannot be deleted is
/// logged, and stays listed for a later erasure.
Task<RemoteErasure> erase_remote_copies(BotCore& bot, Erasure erasure);

}  // namespace confab
