#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "bot/service/door.hpp"
#include "log/conversations/pauses.hpp"

/// What operators do in the bot's place.
///
/// Each act is a turn of its own, which waits for a running turn and closes a parked one as cancelled. It is durable on
/// return, and in the same write on its way to the user's channel. For anyone but an operator it throws `not_found`.
namespace confab {

bool has_handoff(const Door& bot);
/// The channel that this owner is a chat of, or empty.
std::string channel_of_owner(const Config& bot, const std::string& owner);

/// Nothing unless the bot has hand-offs and is paused there.
Task<std::optional<PausedConversation>> find_pause(Door bot, Scope conversation);
/// For a door that reaches everyone. See `read_paused_page`.
Task<PausedPage> list_pauses(Door bot, std::optional<std::string> after, std::size_t limit);

/// Each gives its turn's number; these two give 0 if things were so already.
Task<std::uint64_t> take_over(Door bot, Scope conversation);
Task<std::uint64_t> hand_back(Door bot, Scope conversation);
/// It takes the conversation over too. With an `id` it is safe to repeat; other text under that is an `id_conflict`.
Task<std::uint64_t> reply_as_operator(Door bot, Scope conversation, std::string text, std::optional<std::string> id);

}  // namespace confab
