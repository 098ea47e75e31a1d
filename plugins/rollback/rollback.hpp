#pragma once

#include <confab/registry.hpp>

namespace confab {

void add_rollback_plugin(Registry& registry);

}  // namespace confab
