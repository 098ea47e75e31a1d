#pragma once

#include "serve/routes.hpp"

namespace confab::web {

/// What awaits approval, the record of operators' acts, and a turn's request.
void add_desk_routes(serve::Routes& routes);

}  // namespace confab::web
