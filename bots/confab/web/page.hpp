#pragma once

#include "serve/routes.hpp"

namespace confab::web {

/// Serves the page's files, which hold no data and so need no key.
void add_page_routes(serve::Routes& routes);

}  // namespace confab::web
