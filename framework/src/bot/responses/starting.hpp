#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "bot/responses/placement.hpp"

namespace confab {
class Conversation;
struct Commit;
}  // namespace confab

namespace confab::openai {

struct Started {
  Response response;
  /// Null for a request that was repeated under its key.
  std::shared_ptr<Progress> live;
  /// While it lives, the files that an unstored response has sent can still be read.
  std::shared_ptr<void> interest;
};

/// Finds or makes the request's conversation, and returns once its input is stored there, behind the turns that were
/// waiting. The turn then goes on, whatever becomes of the call.
Task<Started> start_response(Doors bots, TurnRequest request);

// For one who picks the conversation by other means than ids.

/// Takes the request, lets `extend` add to the commit that opens its turn, and takes that turn to its end.
using RunTurn = std::function<Task<>(std::function<void(Commit&)> extend)>;
using AroundTurn = std::function<Task<>(const std::shared_ptr<Conversation>&, RunTurn)>;

/// As `start_response`, with `around` holding the conversation. Nothing if that has run no turn.
Task<std::optional<Started>> start_within(const Door& bot, Scope conversation, std::shared_ptr<TurnRequest> request,
                                          AroundTurn around);

/// Copies the records up to `last` into the empty `target`, whose line the caller holds, to be erased with `source`.
/// Returns false, having done nothing, if record `needed` has been erased.
Task<bool> fork_into(Engine& bot, Scope source, Seq needed, Seq last, Conversation& target, bool is_stored = true);

}  // namespace confab::openai
