#pragma once

#include <confab/registry.hpp>

namespace confab {

/// Adds the plugin `summarize`, which replaces old turns in the view with a summary that it makes in the background.
void add_summarize_plugin(Registry& registry);

}  // namespace confab
