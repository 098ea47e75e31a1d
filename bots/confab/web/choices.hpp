#pragma once

#include "web/request.hpp"

/// What the page needs to offer a choice of models, a microphone, and the other versions of an edited message.
namespace confab::web {

/// Adds `transcription` to a bot's entry, and for a caller who may choose, `models` and `default_model`.
void add_bot_choices(const Door& bot, Json& entry);
/// Adds `model` and `branches` to a conversation's heading, where it has them.
Task<> add_conversation_choices(const Place& place, Json& heading);

}  // namespace confab::web
