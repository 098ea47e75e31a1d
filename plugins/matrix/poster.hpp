#pragma once

#include <confab/channel.hpp>
#include <cstdint>
#include <map>
#include <string>

#include "allowance.hpp"
#include "homeserver.hpp"

namespace confab::matrix {

/// Puts the bot's messages and drafts in rooms, as `Channel` describes them. What is meant for one person goes to no
/// room that others can read.
class Poster {
 public:
  Poster(Clock& clock, Homeserver& server) : clock_(clock), server_(server), allowance_(clock) {}

  Task<> send(const Outgoing& message);
  Task<> send_file(const Outgoing& message, const Attachment& file);
  Task<std::string> show_draft(const Outgoing& message);
  Task<> withdraw_draft(std::string room, std::string draft);
  Task<std::string> find_room(const Chat& chat);

 private:
  /// Gives the event's id. A transaction that is repeated makes no second event.
  Task<std::string> put(std::string room, std::string transaction, Json content);
  Task<bool> is_exposed(Chat chat);
  Task<Outgoing> addressed(Outgoing message);
  Task<bool> is_direct(std::string room, std::string person);
  Task<std::string> own_room_with(std::string person);

  Clock& clock_;
  Homeserver& server_;
  Allowance allowance_;
  std::uint64_t edits_ = 0;
  /// The direct rooms that the bot has made, by person, so that the pieces of a reply do not each get one.
  std::map<std::string, std::string> own_rooms_;
};

}  // namespace confab::matrix
