#pragma once

#include <confab/plugin.hpp>

#include "simulation/checker.hpp"

namespace confab::simulation {

/// The plugin `unruly`, whose hooks throw, hang and mangle the view as the weather has it, and its tools: `pay`, the
/// idempotent `look`, and `wire`, which needs approval.
void set_up_unruly_plugin(PluginSetup& setup, World& world, const Scenario& scenario, Checker& checker);

}  // namespace confab::simulation
