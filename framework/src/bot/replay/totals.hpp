#pragma once

#include <string>

#include "bot/replay/recorded_turn.hpp"
#include "bot/replay/report.hpp"

namespace confab::replay {

/// False for the records that `add_record` would pass over, which so need no decoding.
bool may_count(const StoredRecord& stored);
/// `record` is of the replay of `turn`, whose author is `user`.
void add_record(const Record& record, const RecordedTurn& turn, const std::string& user, Totals& totals);
Choice choice_in(const TurnEnd& end);

}  // namespace confab::replay
