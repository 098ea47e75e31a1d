#pragma once

#include <optional>
#include <string>

#include "engine/hooks/turn_state.hpp"

/// What can end a turn without a model: a plugin's answer, and a pause.
namespace confab {

/// What the turn's closing commit is to hold besides its account.
struct EarlyEnd {
  Commit commit;
  /// May be empty.
  std::string answer;
};

/// Runs the `before_turn` hooks. Nothing if the turn goes on.
Task<std::optional<EarlyEnd>> run_before_turn(TurnState& turn);
/// Nothing unless a tool has paused the bot.
std::optional<EarlyEnd> end_if_paused(TurnState& turn);

/// See `ToolContext::pause`.
Task<> require_pausable(const TurnState& turn);
/// Does nothing if the conversation is paused already.
void add_pause(TurnState& turn, const std::string& plugin, PauseRequest request, Commit& commit);

}  // namespace confab
