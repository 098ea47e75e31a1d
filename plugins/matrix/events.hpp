#pragma once

#include <confab/channel.hpp>
#include <optional>
#include <string>

#include "room.hpp"

/// Room events, to and from our messages.
namespace confab::matrix {

/// Nothing unless the event is a message from someone else, and no bot's notice. It may not be for the bot.
std::optional<Incoming> read_event(const Json& event, const Room& room);
/// The id of the event that this one edits, or empty.
std::string edited_event(const Json& event);
/// `original` as it reads after `edit`. Null unless that may edit it, as only its sender's can.
Json as_edited(const Json& original, const Json& edit);
bool mentions(const Json& event, const std::string& user);
/// The id of the event that this one replies to, or empty.
std::string replied_event(const Json& event);
/// The id of the event that this one is about: the one that its sender chose to reply to, else its thread's first.
std::string referred_event(const Json& event);
/// `referred` is that event, or null if it is not to be had.
QuotedMessage quote_referred(const Json& event, const Json& referred, const Room& room);

/// The content of an `m.room.message` that mentions nobody.
Json write_content(const Outgoing& message);
/// Likewise, to take the place of `message.draft`.
Json write_edit(const Outgoing& message);
/// Likewise, for a file that has been uploaded to `uri`.
Json write_file_content(const Outgoing& message, const Attachment& file, const std::string& uri);

}  // namespace confab::matrix
