#pragma once

#include <memory>

#include "serve/routes.hpp"
#include "web/markdown.hpp"

namespace confab::web {

/// Adds all that a visitor can reach; docs/formats/visitor-routes.md lists it.
void add_visitor_routes(serve::Routes& routes, const std::shared_ptr<Markdown>& markdown);

}  // namespace confab::web
