#pragma once

#include <confab/plugin.hpp>
#include <vector>

/// A tool that a bot's file describes whole.
namespace confab {

/// `name`, `description` and `parameters`, then `own`, which must have `timeout`, then `idempotent` and `approve`.
std::vector<Option> declared_tool_options(std::vector<Option> own);
/// All of it but `run`.
Tool declared_tool(const Options& options);

}  // namespace confab
