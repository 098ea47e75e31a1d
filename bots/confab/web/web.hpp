#pragma once

#include "serve/routes.hpp"

namespace confab::web {

/// The web page, and the routes under /confab/. docs/web.md describes both.
void add_web_routes(serve::Routes& routes, serve::Node& node);

}  // namespace confab::web
