#pragma once

#include <string>
#include <vector>

#include "bot/service/door.hpp"

/// What `/model` works with, for a front that offers it as a list.
namespace confab {

/// Empty unless the caller may use `/model`.
std::vector<std::string> models_to_choose_from(const Door& bot);
/// Empty if the bot picks. It does not wait for a running turn.
Task<std::string> chosen_model(Door bot, Scope conversation);

}  // namespace confab
