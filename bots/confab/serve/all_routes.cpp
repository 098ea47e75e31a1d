#include "openai/routes.hpp"
#include "serve/routes.hpp"
#include "web/web.hpp"

namespace confab::serve {

void add_all_routes(Routes& routes, Node& node) {
  openai::add_routes(routes, node);
  web::add_web_routes(routes, node);
}

}  // namespace confab::serve
