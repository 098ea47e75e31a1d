#pragma once

#include <optional>

#include "bot/chats/alignment.hpp"
#include "bot/responses/response.hpp"

namespace confab::chats {

/// For an alignment whose way is `retry`: the response that a restart has finished, or now finishes, for nobody. It is
/// given once, so that its tools do not run again and a regeneration still gets another. `settings` are the request's.
Task<std::optional<openai::Response>> take_recovered(const Door& door, const ChatIndex& index, const Alignment& found,
                                                     const TurnSettings& settings);

}  // namespace confab::chats
