#pragma once

#include <confab/options.hpp>
#include <confab/registry.hpp>

namespace confab {

/// Every key that a bot's file may have, those of the providers, stores, plugins and tool sources in `registry` too.
Option describe_file(const Registry& registry);

}  // namespace confab
