#pragma once

#include <functional>
#include <memory>
#include <string>

#include "bot/responses/request.hpp"
#include "engine/api/engine.hpp"

/// Making records of a request's input. The caller holds the conversation, as `Engine::prepare` gives it.
namespace confab::openai {

/// Stores the items as closed turns, with `state`. Outputs go to the parked turn, which is then closed. `extend` may
/// add to the commit of the items.
Task<> store_items(Engine& bot, std::shared_ptr<Conversation> conversation, Input input, std::vector<StateWrite> state,
                   std::function<void(Commit&)> extend = {});

struct Opening {
  /// For `run_turn`.
  Commit commit;
  /// The response's number.
  Seq response = 0;
  /// What to commit if the turn is rolled back, since that alone leaves the rest of the input standing.
  std::optional<Seq> earlier_turns;
  std::vector<StateWrite> undoing;
};

/// Opens a turn for the last of the messages, or resumes the parked turn with the outputs that it awaits. For any other
/// input it first closes the parked turn. Throws a 400, having stored nothing, for an output that nothing awaits.
Task<Opening> compose_opening(Engine& bot, std::shared_ptr<Conversation> conversation, TurnRequest request);

}  // namespace confab::openai
