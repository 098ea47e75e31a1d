#pragma once

#include "program/program.hpp"
#include "serve/routes.hpp"
#include "serve/settings.hpp"

namespace confab::serve {

struct ServeArguments {
  Settings settings;
  /// Passed in, since the modules that it adds are built on this library.
  std::function<void(Routes&, Node&)> add_routes;
};

/// Serves the bots until SIGINT or SIGTERM, and then drains.
Task<int> run_serve(cli::Program& program, ServeArguments arguments);

}  // namespace confab::serve
