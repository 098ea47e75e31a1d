#pragma once

#include <confab/network.hpp>
#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "base/async.hpp"
#include "models/providers/endpoint.hpp"
#include "models/wire/frames.hpp"

namespace confab::gateway_client {

/// Our end of a session at the gateway.
struct Session {
  std::string id;
  /// One past the last event seen, between turns.
  std::int64_t next_seq = 0;
  /// Null while we are not connected.
  std::unique_ptr<WebSocket> socket;
  Time idle_since;
};

/// Opens sessions, and lends each to one turn at a time.
class Sessions {
 public:
  /// A session is lent until the last copy is gone, which must be before the `Sessions` are.
  using Loan = std::shared_ptr<Session>;

  Sessions(Environment& environment, const Endpoint& endpoint, gateway::Frames& frames);

  /// A connected session that runs no turn, or null. The gateway may have erased it all the same.
  Loan take_idle();
  /// `trace`, here and below, goes into the headers that open the connection.
  Task<Loan> open(TraceContext trace = {});
  /// The session that a ticket names, not connected; null if another turn has it.
  Loan claim(const std::string& id);
  /// Replaces the session's connection, and gives the greeting. Throws `not_found` if the session is gone.
  Task<gateway::SessionReady> reconnect(Session& session, Duration patience, TraceContext trace = {});

  /// Keeps `session`, whose turn is over and whose events are needed no more, for a later turn.
  void give_back(Session& session);
  /// Cancels a turn that may still run, in the background, and leaves its session to expire.
  void abandon(Loan session, std::string request_id);
  /// Waits for those cancellations, and closes the idle sessions.
  Task<> close();

 private:
  Loan lend(Session session);
  Task<gateway::SessionReady> connect(Session& session, Duration patience, TraceContext trace);
  Task<> cancel_turn(Session& session, const std::string& request_id);
  void retire(Session session);
  void retire_stale();

  Environment& environment_;
  const Endpoint& endpoint_;
  gateway::Frames& frames_;
  /// The oldest first.
  std::deque<Session> idle_;
  std::multiset<std::string> lent_;
  std::optional<Alarm> sweep_;
  TaskGroup farewells_;
};

}  // namespace confab::gateway_client
