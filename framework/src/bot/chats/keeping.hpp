#pragma once

#include <string_view>

#include "bot/responses/starting.hpp"

/// Keeps the chats of clients that send the whole conversation each time. docs/chat-uis.md describes it.
namespace confab::chats {

/// As `start_response`, for a chat completion. If it `is_stored`, its turn runs in the conversation that it continues,
/// in a fork of that, or in a new one. A UI's request for itself is not stored, and has no memory or tools of the
/// bot's. A retry after a crash gets the response that was recovered, with no `live`.
Task<openai::Started> start_chat(openai::Doors bots, openai::TurnRequest request);

/// Whether that is the id of such a conversation.
bool is_kept(std::string_view conversation);

}  // namespace confab::chats
