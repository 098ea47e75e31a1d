#pragma once

#include <confab/channel.hpp>
#include <optional>
#include <string>

#include "homeserver.hpp"

/// Room events, to and from our messages.
namespace confab::matrix {

struct Room {
  /// Whether `user` is the only one here beside the bot.
  [[nodiscard]] bool is_direct_with(const std::string& user) const {
    return members.size() == 2 && members.contains(user);
  }

  std::string id;
  std::string me;
  Members members;
};

/// Nothing unless the event is a new message from someone else, and no bot's notice. It may not be for the bot.
std::optional<Incoming> read_event(const Json& event, const Room& room);
bool mentions(const Json& event, const std::string& user);
/// The id of the event that this one replies to, or empty.
std::string replied_event(const Json& event);

/// The content of an `m.room.message` that mentions nobody.
Json write_content(const Outgoing& message);

}  // namespace confab::matrix
