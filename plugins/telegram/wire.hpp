#pragma once

#include <confab/channel.hpp>
#include <optional>
#include <string>

#include "common/json_api.hpp"

/// The Bot API's objects, to and from ours.
namespace confab::telegram {

/// The bot itself, as `getMe` gives it.
struct Identity {
  std::string id;
  std::string username;
};

/// Nothing unless the update is a person's message for the bot.
std::optional<Incoming> read_update(const Json& update, const Identity& me);

/// The parameters that name a chat and its topic.
Json address_of(const Chat& chat);
/// For `sendMessage`: plain text with entities, so that no text can be taken for markup.
Json write_message(const Outgoing& message);

/// What a call that was not `ok` means.
Error failure_of(const ApiResponse& response, std::string_view method);

}  // namespace confab::telegram
