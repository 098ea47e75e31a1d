#pragma once

#include <confab/channel.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/own_hosts.hpp"

/// For a platform that pushes its events down a WebSocket, and whose history has those that were missed.
namespace confab {

/// What was said earlier than this is not answered after downtime.
constexpr Duration longest_catch_up = std::chrono::days(7);

/// Refuses a `url` that is not one of `home`.
Task<std::unique_ptr<WebSocket>> open_event_socket(Network& network, const OwnHosts& home, std::string url);

/// The error for a connection that broke at this `age`. One that had lasted is opened again after a second.
Error lost_connection(std::string_view why, Duration age);

/// For history that is read after the bot has caught up. An `/approve` in it would count as just sent, and could settle
/// a call that its sender never saw.
void leave_out_approvals(std::vector<Incoming>& messages);

/// A channel's place among the events. It is stored with each message, and seldom for events that bring none.
class Bookmark {
 public:
  /// Takes up the inbox's cursor, unless it is ahead of that. If there is none for `user`, it stores `first_place`.
  Task<> open(Inbox& inbox, std::string user, Json first_place);
  [[nodiscard]] const Json& place() const { return place_; }

  /// `place` is an object. After a failure the bookmark is where it was.
  Task<> advance(Inbox& inbox, std::vector<Incoming> messages, Json place);
  /// As `advance`, for all that has piled up: it always stores, and what comes later counts as new.
  Task<> catch_up(Inbox& inbox, std::vector<Incoming> messages, Json place);

 private:
  Task<> store(Inbox& inbox, std::vector<Incoming> messages, Json place);

  std::string user_;
  Json place_;
  /// The cursor that `place_` is ahead of, and by how many moves.
  Json stored_;
  int moves_ = 0;
};

}  // namespace confab
