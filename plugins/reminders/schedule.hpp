#pragma once

#include <confab/registry.hpp>

namespace confab {

/// Adds the key `schedule`: prompts that run at set times, and whose answers go to a channel.
void add_schedule_section(Registry& registry);

}  // namespace confab
