#pragma once

#include <confab/quote.hpp>
#include <vector>

#include "log/transcript/turn_view.hpp"

namespace confab {

/// One for each source of which a turn's notes and results quote some text, in the order of the log. A source that is
/// quoted in several stretches gets one that spans them. It reads nothing, so it also has those that are gone.
std::vector<Quote> quotes_in(TurnRecords turn);

}  // namespace confab
