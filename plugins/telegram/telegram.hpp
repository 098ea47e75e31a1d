#pragma once

#include <confab/registry.hpp>

namespace confab {

/// Adds the channel `telegram`, which polls the Bot API.
void add_telegram_channel(Registry& registry);

}  // namespace confab
