#pragma once

#include <confab/plugin.hpp>

namespace confab::memory {

/// Lets people see, correct and forget their facts outside a conversation.
void add_fact_list(PluginSetup& setup);

}  // namespace confab::memory
