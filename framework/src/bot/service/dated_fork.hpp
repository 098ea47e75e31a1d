#pragma once

#include "bot/service/door.hpp"

namespace confab {

/// As `Door::fork`, and the copy ends with a record of this moment, so that it is listed as new.
Task<std::uint64_t> fork_as_of_now(Door bot, Scope source, Scope target, std::optional<std::uint64_t> turn);

}  // namespace confab
