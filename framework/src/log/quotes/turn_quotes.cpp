#include "log/quotes/turn_quotes.hpp"

#include <algorithm>
#include <map>

namespace confab {

std::vector<Quote> quotes_in(TurnRecords turn) {
  std::vector<Quote> found;
  std::map<QuoteSource, std::size_t> places;
  const auto add = [&](const std::vector<Quote>& quotes) {
    for (const Quote& quote : quotes) {
      if (quote.form == Quote::Form::derived || quote.form == Quote::Form::place) continue;
      const auto [place, is_new] = places.try_emplace(quote.source, found.size());
      if (is_new) found.push_back(quote);
      Quote& known = found[place->second];
      const std::size_t end = std::max(known.from + known.size, quote.from + quote.size);
      known.from = std::min(known.from, quote.from);
      known.size = end - known.from;
    }
  };
  for (const Record& record : turn) {
    if (const auto* note = record.as<Note>()) add(note->quotes);
    const auto* message = record.as<Message>();
    if (message == nullptr) continue;
    for (const Part& part : message->parts()) {
      if (const auto* result = part.as<ToolResult>()) add(result->quotes);
    }
  }
  return found;
}

}  // namespace confab
