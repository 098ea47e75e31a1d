#pragma once

#include <confab/model.hpp>
#include <confab/turn.hpp>

namespace confab {

/// Adds what a turn's caller asked for to what the bot's file gives.
void apply_settings(const TurnSettings& settings, Request& request);

}  // namespace confab
