#pragma once

#include <confab/registry.hpp>

namespace confab {

/// Adds the plugin `memory`: facts about each person that the model keeps, and tools to search their conversations.
void add_memory_plugin(Registry& registry);

}  // namespace confab
