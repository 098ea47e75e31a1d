#pragma once

#include <chrono>
#include <confab/environment.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace confab {

/// Days in UTC, up to but without `end`.
struct Period {
  std::chrono::sys_days begin;
  std::chrono::sys_days end;
};

struct NamedDates {
  /// A month without a year stands for that month of every recent year.
  std::vector<Period> periods;
  /// The positions of words such as "two weeks ago", which meant another time when an old message used them.
  std::vector<std::size_t> relative_words;
};

/// The dates among a query's folded `words`: in English, or written as 2023-05-08 or 2023年5月.
NamedDates find_dates(std::span<const std::string> words, Time now);

/// Whether a folded word can be part of a date, as "june" and "8th" can.
bool may_be_of_date(std::string_view word);

/// 1 within a period, and falling to 0 over the days after it, when people still tell of what happened.
double closeness_to(std::span<const Period> periods, Time time);

}  // namespace confab
