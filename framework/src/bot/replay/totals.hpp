#pragma once

#include <string>

#include "bot/replay/recorded_turn.hpp"
#include "bot/replay/report.hpp"

namespace confab::replay {

/// `record` is of the replay of `turn`, whose author is `user`.
void add_record(const Record& record, const RecordedTurn& turn, const std::string& user, Totals& totals);
Choice choice_in(const TurnEnd& end);

}  // namespace confab::replay
