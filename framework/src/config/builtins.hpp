#pragma once

#include <confab/registry.hpp>

namespace confab {

/// Every provider, store and plugin that comes with confab. Defined in `library/`, which may name them all.
void add_builtins(Registry& registry);

}  // namespace confab
