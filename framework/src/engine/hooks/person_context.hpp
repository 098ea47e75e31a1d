#pragma once

#include <confab/hooks.hpp>
#include <functional>
#include <string>

#include "engine/core/bot_core.hpp"

namespace confab {

/// See `Engine::run_for_person`. It throws the plugin's `refused`, `not_found` and `invalid_input` as they are.
Task<> invoke_for_person(BotCore& bot, const ReadyPlugin& plugin, std::string user,
                         std::function<Task<>(Context&)> code);

}  // namespace confab
