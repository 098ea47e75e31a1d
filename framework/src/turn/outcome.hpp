#pragma once

#include <confab/turn.hpp>
#include <string>

#include "turn/turn_view.hpp"

namespace confab {

class JsonWriter;

/// The outcome of a turn that ended so, and whose last reply had `text`.
Outcome make_outcome(const Scope& conversation, std::optional<std::string> id, std::uint64_t turn, const TurnEnd& end,
                     std::string text);
/// The outcome of a turn that is closed or parked.
Outcome recorded_outcome(const Scope& conversation, TurnRecords turn);

/// What a turn has used since its usage stood at `earlier`.
Usage usage_since(const Usage& earlier, const Usage& now);

/// The array that an outcome line has as `awaiting`.
void write_awaited(JsonWriter& out, const std::vector<AwaitedCall>& calls);
/// The outcome line, without a newline.
std::string outcome_line(const Outcome& outcome);

}  // namespace confab
