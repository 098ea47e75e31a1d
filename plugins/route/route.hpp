#pragma once

#include <confab/registry.hpp>

namespace confab {

/// Adds the plugin `route`, which picks each message's model by the first rule that matches.
void add_route_plugin(Registry& registry);

}  // namespace confab
