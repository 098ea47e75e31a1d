#pragma once

#include <confab/plugin.hpp>

namespace confab::memory {

/// `search_history` and `read_history`.
void add_history_tools(PluginSetup& setup);

}  // namespace confab::memory
