#pragma once

#include <confab/registry.hpp>

namespace confab {

/// Adds the tool source `command`: a program that gets a call's arguments as JSON on stdin and prints the result.
void add_command_tools(Registry& registry);

}  // namespace confab
