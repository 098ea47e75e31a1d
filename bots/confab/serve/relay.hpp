#pragma once

#include <confab/sse.hpp>
#include <functional>
#include <optional>
#include <string>

#include "serve/call.hpp"
#include "turn/progress.hpp"

/// Reaching a conversation's open turn, whichever node runs it.
namespace confab::serve {

/// With neither, the turn cannot be reached just now: it has ended, is changing hands, or is run by a command.
/// Look at the store, `pause`, and ask again.
struct Whereabouts {
  std::shared_ptr<Progress> here;
  /// The URL of the node that holds the conversation. Never set for a call that was relayed itself.
  std::optional<std::string> elsewhere;
};

/// For a conversation that has an open turn. If nobody holds it, this node takes it over.
Task<Whereabouts> locate_turn(Call& call, Scope conversation);

/// Waits a moment. Returns false if the call should not ask again: its client has gone, or this node is draining, or
/// the call was relayed and its sender can look for itself.
Task<bool> pause(Call& call);

/// Returns false to end the relay.
using RelayedEvent = std::function<Task<bool>(const SseParser::Event&)>;

/// Sends `method` and `target`, without a body and as the same caller, to the node at `url`, and gives the events of
/// its answer, if it has any, to `on_event`. Returns whether a successful answer came to its end. It gives up without
/// throwing when that node fails or loses the conversation, and when the client goes.
Task<bool> relay(Call& call, Scope conversation, std::string url, std::string method, std::string target,
                 RelayedEvent on_event = {});

}  // namespace confab::serve
