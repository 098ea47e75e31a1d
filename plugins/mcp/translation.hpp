#pragma once

#include <confab/model.hpp>
#include <confab/text.hpp>

/// From the protocol's tools and results to what any model takes.
namespace confab::mcp {

/// Named `SERVER__TOOL`. A name that had to be changed or cut ends in a digest, so that it stays distinct.
ToolSpec spec_for(const std::string& server, const Json& tool);

/// The content as text, with a line in place of each block that is none.
std::string text_of_result(const Json& result);

}  // namespace confab::mcp
