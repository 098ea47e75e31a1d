#pragma once

#include <confab/channel.hpp>
#include <map>
#include <string>
#include <vector>

#include "common/json_api.hpp"

/// The Bot API's objects, to and from ours.
namespace confab::telegram {

/// The bot itself, as `getMe` gives it.
struct Identity {
  std::string id;
  std::string username;
};

/// A message for the bot that Telegram may go on with in a later update: a piece of a paste, or a part of an album.
struct Unfinished {
  std::string album;
  /// In seconds.
  double date = 0;
};
/// By chat, topic and sender. In a group, only the first part names the bot.
using UnfinishedMessages = std::map<std::string, Unfinished>;

/// The messages for the bot, the presses of its buttons, and a `/stop` for each stopped draft. Telegram delivers an
/// album, or a comment and the forwards behind it, in several updates, which become one message.
std::vector<Incoming> read_updates(const Json& updates, const Identity& me, UnfinishedMessages& unfinished);
/// Whether the rest of one of their messages may still be on its way. Never if one may be a command: when that arrives
/// decides what it approves.
bool may_be_continued(const Json& updates, const Identity& me);

/// The parameters that name a chat and its topic.
Json address_of(const Chat& chat);
/// Those, and in a group what it replies to.
Json address_of(const Outgoing& message);
/// For `sendMessage`: plain text with entities, so that no text can be taken for markup.
Json write_message(const Outgoing& message);
/// For `editMessageText`, on its `draft`.
Json write_edit(const Outgoing& message);
/// For `sendMessageDraft`, without a text.
Json address_of_draft(const Chat& chat, const std::string& draft);
Json address_of_message(const Chat& chat, const std::string& message_id);
/// For `setMyCommands`.
Json write_menu(const std::vector<MenuEntry>& menu);

inline bool is_group(const Chat& chat) { return chat.room.starts_with('-'); }

/// What a call that was not `ok` means.
Error failure_of(const ApiResponse& response, std::string_view method);

}  // namespace confab::telegram
