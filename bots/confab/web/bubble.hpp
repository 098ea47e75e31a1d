#pragma once

#include <string>

#include "serve/routes.hpp"

namespace confab::web {

/// Serves the chat bubble as one classic script, which is made of the page's bubble*.js and bubble.css.
void add_bubble_route(serve::Routes& routes, std::string pattern);

}  // namespace confab::web
