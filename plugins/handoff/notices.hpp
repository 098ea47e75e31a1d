#pragma once

#include <confab/host.hpp>
#include <string>
#include <vector>

/// Tells operators, on their own channels, that someone waits.
namespace confab::handoff {

/// To be stored with the pause.
StateWrite note_untold(const Context& context);
/// For a user who no longer waits.
Task<> withdraw_untold(const Context& context);

/// Sends each of `recipients` one notice for all who have begun to wait, and no more than one in `interval`.
Task<> keep_telling(Host& host, std::vector<std::string> recipients, Duration interval);

}  // namespace confab::handoff
