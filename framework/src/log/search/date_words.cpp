#include "log/search/date_words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>

namespace confab {
namespace {

enum class DateUnit : std::uint8_t { year, month, day };

std::string word_for(std::chrono::sys_days day, DateUnit unit, const std::string& marker) {
  const std::chrono::year_month_day date(day);
  return fmt::format("{}0d{:04}{:02}{:02}", marker, static_cast<unsigned>(static_cast<int>(date.year())),
                     unit == DateUnit::year ? 0 : static_cast<unsigned>(date.month()),
                     unit == DateUnit::day ? static_cast<unsigned>(date.day()) : 0);
}

/// Latest first. A period of more than two months takes the unit above `fine`.
std::vector<std::string> words_for(std::span<const Period> given, std::chrono::days after, DateUnit fine,
                                   const std::string& marker, std::size_t most) {
  constexpr std::chrono::days two_months(62);
  std::vector<Period> periods(given.begin(), given.end());
  std::ranges::sort(periods, std::greater(), &Period::begin);
  const DateUnit coarse = fine == DateUnit::day ? DateUnit::month : DateUnit::year;
  std::vector<std::string> words;
  for (const Period& period : periods) {
    const DateUnit unit = period.end - period.begin > two_months ? coarse : fine;
    for (auto day = period.begin; day < period.end + after && words.size() < most; ++day) {
      std::string word = word_for(day, unit, marker);
      if (std::ranges::count(words, word) == 0) words.push_back(std::move(word));
    }
  }
  return words;
}

}  // namespace

std::string date_words_of(Time time, const std::string& marker) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  return fmt::format("{} {} {}", word_for(day, DateUnit::year, marker), word_for(day, DateUnit::month, marker),
                     word_for(day, DateUnit::day, marker));
}

std::vector<std::string> words_around(std::span<const Period> periods, const std::string& marker) {
  constexpr std::size_t most = 6;
  // Where there are many, as for "in March", their own months go first.
  return words_for(periods, std::chrono::days(periods.size() > 2 ? 0 : 7), DateUnit::month, marker, most);
}

std::vector<std::string> words_within(std::span<const Period> periods, const std::string& marker, std::size_t most) {
  return words_for(periods, {}, DateUnit::day, marker, most);
}

}  // namespace confab
