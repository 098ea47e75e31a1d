#pragma once

#include <string>
#include <vector>

#include "bot/replay/stage.hpp"

namespace confab::replay {

/// In words, all that a finished replay could not take from the record.
std::vector<std::string> assumptions_of(const Plan& plan, const Evidence& evidence, const Stage& before,
                                        const Stage& after);

}  // namespace confab::replay
