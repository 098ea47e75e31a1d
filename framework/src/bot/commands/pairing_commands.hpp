#pragma once

#include <confab/plugin.hpp>
#include <vector>

#include "engine/api/engine.hpp"

namespace confab {

/// As `builtin_commands`, with `/pair` and `/unpair`.
std::vector<Command> builtin_commands_with_pairing(Engine& bot);

}  // namespace confab
