#pragma once

#include <confab/channel.hpp>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "events.hpp"
#include "homeserver.hpp"

namespace confab::matrix {

/// Follows the bot's rooms, leaving no gap, and accepts invitations.
class Sync {
 public:
  Sync(Environment& environment, Homeserver& server) : environment_(environment), server_(server) {}

  /// Waits for what follows the inbox's cursor, and stores it.
  Task<> advance(Inbox& inbox);

 private:
  /// Oldest first.
  using Events = std::vector<Json>;

  Task<Json> join_all(const Json& invitations, Json tries);
  Task<Events> new_events(const std::string& room, const Json& timeline, const std::string& since);
  Task<Events> read_back(const std::string& room, std::string from, std::string to);
  Task<> read_room(const std::string& room, const Events& events, std::vector<Incoming>& messages);
  Task<std::optional<Incoming>> read_edit(const Room& room, const Json& edit);
  Task<std::optional<Incoming>> read_if_for_me(const Room& room, const Json& event);

  Environment& environment_;
  Homeserver& server_;
  std::string me_;
  /// Each until its state changes.
  std::map<std::string, Room> rooms_;
  /// The place in the stream up to which `rooms_` has seen every change.
  std::string rooms_since_;
  /// When the last sync that was stored began, or else the first try.
  std::optional<Time> read_until_;
  Time no_joins_before_;
  bool is_connected_ = false;
  /// False after a start or a failure, until nothing is left of what has piled up.
  bool is_caught_up_ = false;
};

}  // namespace confab::matrix
