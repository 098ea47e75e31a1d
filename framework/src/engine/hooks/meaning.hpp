#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/core/bot_core.hpp"
#include "engine/hooks/asker.hpp"
#include "log/search/nearness.hpp"

/// What contexts ask of the bot's `embeddings`.
namespace confab {

/// See `Context::embed`.
Task<std::vector<Embedding>> embed_for(BotCore& bot, const Asker& asker, std::vector<std::string> texts, EmbedAs kind);

/// Compares `query` with the messages of `within`, or if `end_user` is given, of those conversations there for which
/// `end_user_of` gives it. Nothing if the bot has no `embeddings`, or the service is slow, down or over its budget.
Task<std::optional<Nearness>> nearness_of(BotCore& bot, const Asker& asker, const std::vector<Scope>& within,
                                          const std::optional<std::string>& end_user, const std::string& query);

/// After a turn or a command of `user`: makes and removes vectors in the background.
void update_vectors(BotCore& bot, const Scope& conversation, const User& user);

}  // namespace confab
