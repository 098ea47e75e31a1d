#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "common/pushed_events.hpp"
#include "reader.hpp"

namespace confab::slack {

/// Brings Socket Mode's events to the inbox, and after a gap what the conversations' histories have.
class Receiver {
 public:
  Receiver(Environment& environment, Api& api)
      : environment_(environment), api_(api), reader_(api), started_(environment.clock().now()) {}

  /// Lasts for one connection.
  Task<> run(Inbox& inbox);

 private:
  /// The time without a connection, as Slack's `ts`, and the rooms whose history is still to be read for it.
  struct Gap {
    std::string begin;
    std::string end;
    std::deque<Room> rooms;
    Time not_before;
    int rooms_read = 0;
  };

  Task<std::unique_ptr<WebSocket>> connect();
  Task<> hand_over(Inbox& inbox, WebSocket& socket, const Json& notice);
  Task<> take(Inbox& inbox, WebSocket& socket, const Json& envelope);
  Task<std::optional<Incoming>> read_envelope(const Json& envelope);
  Task<> catch_up(Inbox& inbox);
  Task<> catch_up_late(Inbox& inbox);
  /// Adds the messages of the gap's next room, unless a rate limit puts that off.
  Task<> read_next_room(std::vector<Incoming>& messages);
  Task<std::vector<Json>> history_of(std::string room);
  [[nodiscard]] Json place() const;
  [[nodiscard]] Time now() const { return environment_.clock().now(); }

  Environment& environment_;
  Api& api_;
  Reader reader_;
  Time started_;
  Time connected_;
  Bookmark bookmark_;
  Gap gap_;
  /// The `ts` of the last message that has been read.
  std::string after_;
  /// Opened before the last connection ended, so that there is no gap.
  std::unique_ptr<WebSocket> successor_;
};

}  // namespace confab::slack
