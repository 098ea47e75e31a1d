#pragma once

#include "serve/routes.hpp"

namespace confab::web {

/// What is kept about a person, the sources of a turn, and what a deletion would take.
void add_memory_routes(serve::Routes& routes);

}  // namespace confab::web
