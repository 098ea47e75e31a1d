#include "serve/routes.hpp"

namespace confab::serve {

void add_all_routes([[maybe_unused]] Routes& routes, [[maybe_unused]] Node& node) {
  // One line for each module.
}

}  // namespace confab::serve
