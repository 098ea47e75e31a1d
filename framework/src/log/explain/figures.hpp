#pragma once

#include <confab/environment.hpp>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "log/explain/spending.hpp"

namespace confab {

/// The sum of some turns and model calls.
struct Figures {
  Spending spending;
  /// Those that have ended.
  std::int64_t turns = 0;
  std::int64_t failures = 0;
  /// How many turns took about so long to their first word, give or take 5%.
  std::map<Duration, std::int64_t> first_words;

  Figures& add(const Figures& more);
  /// The time within which that share of them had their first word. Nothing if none had one.
  [[nodiscard]] std::optional<Duration> first_word_within(double share) const;
};

using DailyFigures = std::map<SpendingKey, Figures>;

/// A bot's figures from the day of `since` on. Their spending is what `sum_spending` gives. It reads those days' sums,
/// and the records that no sum has yet; in a store that cannot be written, all records.
Task<DailyFigures> read_figures(Environment& environment, Store& store, std::string bot, Time since,
                                std::function<std::string(const std::string&)> person);

}  // namespace confab
