#pragma once

#include <optional>

#include "engine/hooks/turn_state.hpp"

/// Holds a turn's replies to their `output` and `required_call`. Nobody is shown one that does not fit, and it is not
/// stored: a `Step` stands for it, so that its cost and the count of tries outlast a crash.
namespace confab {

/// After the `before_send` hooks: notes what the reply to `view` must be, and ends `view` with the fault of the last.
void expect_reply(TurnState& turn, Request& view);

/// After the `after_receive` hooks. Nothing if the reply fits, whose text can then be shown; else the step to store
/// before asking again. Throws `invalid_output` if there is to be no other try.
std::optional<Step> step_if_misfit(TurnState& turn, Reply& reply);

/// The steps that count against `max_steps`.
std::ptrdiff_t count_tool_rounds(TurnRecords turn);

}  // namespace confab
