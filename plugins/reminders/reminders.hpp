#pragma once

#include <confab/registry.hpp>

namespace confab {

/// Adds the plugin `reminders`: tools to set, list and cancel them, and the service that fires them.
void add_reminders_plugin(Registry& registry);

}  // namespace confab
