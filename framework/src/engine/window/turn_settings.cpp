#include "engine/window/turn_settings.hpp"

#include <memory>
#include <vector>

namespace confab {

void apply_settings(const TurnSettings& settings, Request& request) {
  if (!request.system.empty() && !settings.instructions.empty()) request.system += "\n\n";
  request.system += settings.instructions;
  request.sampling = settings.sampling;
  if (!settings.with_bots_tools) request.tools.clear();
  for (const ToolSpec& tool : settings.tools) {
    std::erase_if(request.tools, [&tool](const auto& other) { return other->name == tool.name; });
    request.tools.push_back(std::make_shared<const ToolSpec>(tool));
  }
}

}  // namespace confab
