#pragma once

#include <confab/channel.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/json_api.hpp"

/// Discord's objects, to and from ours.
namespace confab::discord {

struct Identity {
  std::string id;
  std::string name;
  std::string application;
  /// The role that a server gives the bot. It has the bot's name, so people mention it by mistake.
  std::string role;
};

/// 0 for what is no id.
std::uint64_t number_of(const std::string& id);
std::string name_of(const Json& user);

/// The chat in which `sender` writes by writing in `channel`.
Chat chat_in(const Json& channel, const std::string& sender);

/// False for a bot's message, and for a notice such as that someone has joined.
bool is_from_person(const Json& message);
/// Whether it mentions the bot or replies to it.
bool addresses(const Json& message, const Identity& me);
Incoming read_message(const Json& message, Chat chat, const Identity& me);

const Json& sender_of(const Json& interaction);
/// A command or a press; nothing for any other kind.
std::optional<Incoming> read_interaction(const Json& interaction, Chat chat);

/// The fields of a post that an edit sets too.
Json write_message(const Outgoing& message);
Json write_commands(const std::vector<MenuEntry>& menu);

}  // namespace confab::discord
