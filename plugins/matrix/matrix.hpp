#pragma once

#include <confab/registry.hpp>

namespace confab {

/// Adds the channel `matrix`, a client of one homeserver.
void add_matrix_channel(Registry& registry);

}  // namespace confab
