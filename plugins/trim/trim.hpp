#pragma once

#include <confab/registry.hpp>

namespace confab {

void add_trim_plugin(Registry& registry);

}  // namespace confab
