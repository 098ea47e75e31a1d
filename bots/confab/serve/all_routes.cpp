#include "openai/routes.hpp"
#include "serve/routes.hpp"

namespace confab::serve {

void add_all_routes(Routes& routes, Node& node) { openai::add_routes(routes, node); }

}  // namespace confab::serve
