#pragma once

#include <confab/sse.hpp>
#include <functional>
#include <optional>
#include <string>

#include "serve/call.hpp"

/// Reaching a conversation's open turn, whichever node runs it.
namespace confab::serve {

/// What to do with a turn, wherever it is found. Each step returns true once there is nothing more to do.
struct Pursuit {
  std::function<Task<bool>(std::shared_ptr<Progress>)> here;
  /// Gets the URL of the node that runs it. Optional, and never used for a call that was relayed itself.
  std::function<Task<bool>(std::string)> elsewhere;
  /// Follows either of those, or stands in for them while the turn cannot be reached. It is told whether that was open.
  std::function<Task<bool>(bool)> in_store;
  /// The turn, if the caller knows it to run here.
  std::shared_ptr<Progress> known;
};

/// Repeats the steps until one is content. Returns false if it gave up: the client has gone, or this node is draining,
/// or the call was relayed and its sender can look for itself.
Task<bool> pursue_turn(Call& call, Scope conversation, Pursuit pursuit);

/// Stops the open turn, unless `turn` names another, and waits for its end. Returns whether there was one.
/// Throws `unavailable` if it cannot be reached.
Task<bool> stop_turn(Call& call, Scope conversation, std::optional<std::uint64_t> turn);

/// Returns false to end the relay.
using RelayedEvent = std::function<Task<bool>(const SseParser::Event&)>;

/// Whether another node has sent it on. It is then not sent on again.
bool is_relayed(const Call& call);

/// Sends `method` and `target`, as the same caller, to the node at `url`, and gives the events of its answer, if it has
/// any, to `on_event`. A request with a `body`, which is JSON, asks for events. Returns whether a successful answer
/// came to its end. It gives up without throwing when that node fails or loses the conversation, and when the client
/// goes.
Task<bool> relay(Call& call, Scope conversation, std::string url, std::string method, std::string target,
                 RelayedEvent on_event = {}, std::string body = {});

}  // namespace confab::serve
