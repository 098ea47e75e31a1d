#pragma once

#include <confab/registry.hpp>

namespace confab {

/// Adds the tool source `mcp`: the tools of a Model Context Protocol server, over stdio or HTTP.
void add_mcp_tools(Registry& registry);

}  // namespace confab
