#pragma once

#include <confab/registry.hpp>

namespace confab {

void add_record_tools_plugin(Registry& registry);

}  // namespace confab
