#pragma once

#include <confab/registry.hpp>

namespace confab {

/// Adds the plugin `budget`, which refuses a model call that could pass a limit on tokens or money.
void add_budget_plugin(Registry& registry);

}  // namespace confab
