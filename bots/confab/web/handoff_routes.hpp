#pragma once

#include "serve/routes.hpp"

namespace confab::web {

/// The list of those who wait for a person, and what an operator does in the bot's place.
void add_handoff_routes(serve::Routes& routes);

}  // namespace confab::web
