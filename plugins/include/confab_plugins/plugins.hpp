#pragma once

#include <confab/registry.hpp>

namespace confab {

void add_builtin_plugins(Registry& registry);

}  // namespace confab
