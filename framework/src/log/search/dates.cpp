#include "log/search/dates.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string_view>

namespace confab {
namespace {

namespace chrono = std::chrono;

constexpr std::array<std::string_view, 12> month_names{"january",   "february", "march",    "april",
                                                       "may",       "june",     "july",     "august",
                                                       "september", "october",  "november", "december"};
constexpr std::array<std::string_view, 7> weekday_names{"sunday",   "monday", "tuesday", "wednesday",
                                                        "thursday", "friday", "saturday"};
constexpr std::array<std::string_view, 12> count_names{"one",   "two",   "three", "four", "five",   "six",
                                                       "seven", "eight", "nine",  "ten",  "eleven", "twelve"};
constexpr int recent_years = 20;
constexpr double fading_days = 10;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

/// From 1; 0 if it is none of them.
int number_of_name(std::span<const std::string_view> names, std::string_view word) {
  const auto found = std::ranges::find(names, word);
  return found == names.end() ? 0 : static_cast<int>(found - names.begin()) + 1;
}

/// 0 unless it is a number in that range, such as "8" or "8th".
int number_between(std::string_view word, int least, int most) {
  int number = 0;
  const auto digits = std::from_chars(word.data(), word.data() + word.size(), number).ptr - word.data();
  const bool is_number = is_among(word.substr(static_cast<std::size_t>(digits)), {"", "st", "nd", "rd", "th"});
  return is_number && least <= number && number <= most ? number : 0;
}

int year_in(std::string_view word) { return number_between(word, 1970, 2200); }
int day_in(std::string_view word) { return number_between(word, 1, 31); }

Period days_of(chrono::year_month first, int months) {
  return {chrono::sys_days(first / 1), chrono::sys_days((first + chrono::months(months)) / 1)};
}

class DateFinder {
 public:
  DateFinder(std::span<const std::string> words, Time now)
      : words_(words), today_(chrono::floor<chrono::days>(now)), date_(today_) {}

  NamedDates find() && {
    while (at_ < std::ssize(words_)) {
      int taken = take_named_month();
      if (taken == 0) taken = take_numbers();
      if (taken == 0) taken = take_relative();
      at_ += std::max(taken, 1);
    }
    return std::move(found_);
  }

 private:
  /// Counted from the current word; empty beyond either end.
  [[nodiscard]] std::string_view word(int offset) const {
    const std::ptrdiff_t at = at_ + offset;
    return at >= 0 && at < std::ssize(words_) ? std::string_view(words_[at]) : std::string_view();
  }

  /// A `year` of 0 is any, and a `day` of 0 the whole month.
  void add(int year, int month, int day) {
    const int last = year != 0 ? year : static_cast<int>(date_.year());
    for (int each = year != 0 ? year : last - recent_years; each <= last; ++each) {
      const Period whole = days_of(chrono::year(each) / month, 1);
      found_.periods.push_back(day == 0 ? whole
                                        : Period{whole.begin + chrono::days(day - 1), whole.begin + chrono::days(day)});
    }
  }

  // Each of these three returns how many words it took, from the current one on.

  int take_named_month() {
    const int month = number_of_name(month_names, word(0));
    if (month == 0) return 0;
    const int day_after = day_in(word(1));
    const int day = day_after != 0 ? day_after : day_in(word(word(-1) == "of" ? -2 : -1));
    const int taken = day_after != 0 ? 2 : 1;
    if (const int year = year_in(word(taken))) {
      add(year, month, day);
      return taken + 1;
    }
    const int this_year = static_cast<int>(date_.year());
    if (word(-1) == "last") {
      add(chrono::month(month) < date_.month() ? this_year : this_year - 1, month, day);
      found_.relative_words.push_back(at_ - 1);
    } else if (word(taken + 1) == "year" && is_among(word(taken), {"last", "this"})) {
      add(word(taken) == "last" ? this_year - 1 : this_year, month, day);
      return relative(taken, 2);
    } else if (day != 0 || is_among(word(-1), {"in", "during", "early", "mid", "late"})) {
      // Without such a cue, April is a person and "may" a verb.
      add(0, month, day);
    }
    return taken;
  }

  int take_numbers() {
    const int year = year_in(word(0));
    if (const int month = number_between(word(0), 1, 12); month != 0 && word(1).starts_with("月")) {
      add(word(-1) == "年" ? year_in(word(-2)) : 0, month, word(1) == "月" ? day_in(word(2)) : 0);
      return 2;
    }
    if (year == 0) return 0;
    if (const int month = number_between(word(1), 1, 12); month != 0 && word(1).size() == 2) {
      add(year, month, day_in(word(2)));
      return 2;
    }
    if (is_among(word(-1), {"in", "during", "of"}) || (word(1).starts_with("年") && !word(3).starts_with("月"))) {
      found_.periods.push_back(days_of(chrono::year(year) / 1, 12));
    }
    return 1;
  }

  int take_relative() {
    std::optional<Period> period;
    int taken = 2;
    if (is_among(word(0), {"today", "yesterday"})) {
      period = units_ago("day", word(0) == "today" ? 0 : 1);
      taken = 1;
    } else if (word(2) == "ago") {
      const int count =
          word(0) == "a" ? 1 : std::max(number_of_name(count_names, word(0)), number_between(word(0), 1, 999));
      if (count != 0) period = units_ago(word(1), count);
      taken = 3;
    } else if (word(0) == "this") {
      period = units_ago(word(1), 0);
    } else if (word(0) == "last" && word(2) != "of") {
      period = last(word(1));
    }
    if (!period) return 0;
    found_.periods.push_back(*period);
    return relative(0, taken);
  }

  /// Notes `count` words from `offset` on as relative, and returns the offset after them.
  int relative(int offset, int count) {
    for (int each = 0; each < count; ++each) found_.relative_words.push_back(at_ + offset + each);
    return offset + count;
  }

  [[nodiscard]] std::optional<Period> last(std::string_view unit) const {
    if (unit == "night") return units_ago("day", 1);
    const bool is_weekend = unit == "weekend";
    const int weekday = number_of_name(weekday_names, is_weekend ? "sunday" : unit);
    if (weekday == 0) return units_ago(unit, 1);
    const chrono::sys_days yesterday = today_ - chrono::days(1);
    const chrono::sys_days day = yesterday - (chrono::weekday(yesterday) - chrono::weekday(weekday - 1));
    return Period{day - chrono::days(is_weekend ? 1 : 0), day + chrono::days(1)};
  }

  [[nodiscard]] std::optional<Period> units_ago(std::string_view unit, int count) const {
    if (unit.ends_with('s')) unit.remove_suffix(1);
    if (unit == "day") return Period{today_ - chrono::days(count), today_ - chrono::days(count - 1)};
    if (unit == "month") return days_of(date_.year() / date_.month() - chrono::months(count), 1);
    if (unit == "year") return days_of((date_.year() - chrono::years(count)) / 1, 12);
    if (unit != "week") return std::nullopt;
    const chrono::sys_days monday = today_ - (chrono::weekday(today_) - chrono::Monday) - chrono::weeks(count);
    return Period{monday, monday + chrono::weeks(1)};
  }

  std::span<const std::string> words_;
  chrono::sys_days today_;
  chrono::year_month_day date_;
  std::ptrdiff_t at_ = 0;
  NamedDates found_;
};

}  // namespace

NamedDates find_dates(std::span<const std::string> words, Time now) { return DateFinder(words, now).find(); }

bool may_be_of_date(std::string_view word) {
  return number_of_name(month_names, word) != 0 || year_in(word) != 0 || day_in(word) != 0 ||
         is_among(word, {"年", "月", "日"});
}

double closeness_to(std::span<const Period> periods, Time time) {
  // The asker's day may begin this much before that of UTC.
  constexpr chrono::hours earliest_zone(14);
  double closeness = 0;
  for (const Period& period : periods) {
    if (time < period.begin - earliest_zone) continue;
    const double days_after = chrono::duration<double, chrono::days::period>(time - period.end).count();
    closeness = std::max(closeness, std::min(1.0, 1 - days_after / fading_days));
  }
  return closeness;
}

}  // namespace confab
