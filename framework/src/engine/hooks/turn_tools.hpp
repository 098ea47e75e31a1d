#pragma once

#include <memory>
#include <string_view>

#include "engine/hooks/turn_state.hpp"

/// The tools that only one turn has; see `PluginSetup::add_turn_tool_finder`.
namespace confab {

/// Asks the finders, side by side, and sets `own_tools`. Their failures are logged.
Task<> find_turn_tools(TurnState& turn);
/// Adds them to a view of the turn, unless its caller wants none of the bot's tools or has some of those names.
void offer_turn_tools(const TurnState& turn, Request& view);
/// In a visitor's conversation, takes out the tools that the file does not list for visitors. Returns whether it did.
bool withhold_from_visitor(const TurnState& turn, Request& view);
/// One of those, or else of the bot's. Null for an unknown name, and for one that is withheld so.
std::shared_ptr<const ReadyTool> tool_of_turn(const TurnState& turn, std::string_view name);

}  // namespace confab
