#pragma once

#include <confab/registry.hpp>

namespace confab {

/// Adds the plugin `clock`, which attaches the user's local date and time to each message as a note.
void add_clock_plugin(Registry& registry);

}  // namespace confab
