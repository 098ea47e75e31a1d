#pragma once

#include <confab/plugin.hpp>
#include <cstddef>

namespace confab::memory {

/// Attaches to each message the passages of the past that bear on it, with up to `max_bytes` of quoted text.
void add_recall(PluginSetup& setup, std::size_t max_bytes);

}  // namespace confab::memory
