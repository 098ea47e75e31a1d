#pragma once

#include <span>

#include "bot/chats/exchange.hpp"
#include "bot/responses/placement.hpp"

namespace confab::chats {

/// Whether a UI has made this request for itself, as for a title, tags, follow-ups, search queries or autocompletion.
/// In doubt it is a person's. `request` has its system messages in its instructions.
Task<bool> is_chore(const openai::Doors& bots, const openai::TurnRequest& request, std::span<const Exchange> sent);

}  // namespace confab::chats
