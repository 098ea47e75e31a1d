#pragma once

#include <confab/registry.hpp>

namespace confab {

/// Adds `approvals`: `/approve` and `/deny`, which settle the calls that a turn is parked for.
void add_approvals_plugin(Registry& registry);

}  // namespace confab
