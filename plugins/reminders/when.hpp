#pragma once

#include <bitset>
#include <chrono>
#include <confab/environment.hpp>
#include <optional>
#include <string>
#include <string_view>

/// A zone is an IANA name, or empty for this machine's.
namespace confab::reminders {

/// A time or a rhythm as people say it: "in 20 minutes", "tomorrow at 9", "every weekday at 8:30".
struct When {
  /// Throws `invalid_input`, with examples.
  static When parse(std::string_view words);

  /// The first time after `now`, if there is one.
  [[nodiscard]] std::optional<Time> first(Time now, const std::string& zone) const;
  /// The first time after `now`, for one that last fell due at `due`. What was missed between them is passed over.
  [[nodiscard]] std::optional<Time> next(Time due, Time now, const std::string& zone) const;

  bool repeats = false;
  /// As in "in 90 minutes" or "every 2 hours", whatever the clocks do. If set, nothing below is.
  std::chrono::seconds span{};
  /// As in "tomorrow", "in 3 days" or "every 2 weeks".
  std::optional<std::chrono::days> days;
  /// Sunday first. None stands for any.
  std::bitset<7> weekdays;
  std::optional<std::chrono::year> year;
  std::optional<std::chrono::month> month;
  /// In a rhythm, a month's last day stands in for those that it lacks.
  std::optional<std::chrono::day> day;
  /// By default 9:00, but for "in 3 days" the time that it is now.
  std::optional<std::chrono::seconds> time_of_day;
};

/// When the clocks of `to` show what those of `from` show at `time`.
Time same_local_time(Time time, const std::string& from, const std::string& to);

/// As in "Monday 2026-03-02 08:00".
std::string local_words(Time time, const std::string& zone);

}  // namespace confab::reminders
