#include "when.hpp"

#include <date/date.h>

#include <algorithm>

#include "common/zone.hpp"

namespace confab::reminders {
namespace {

namespace chrono = std::chrono;

constexpr chrono::hours usual_hour(9);
/// From one 29 February to the next.
constexpr chrono::days longest_wait(8 * 366);

/// Local times are held as if they were UTC.
Time to_local(Time time, const std::string& zone) { return time + offset_at(time, zone); }
chrono::sys_days local_day(Time time, const std::string& zone) {
  return chrono::floor<chrono::days>(to_local(time, zone));
}

/// Of an hour that comes twice, the first. One that is skipped moves on with the clocks: 2:30 becomes 3:30.
Time from_local(Time local, const std::string& zone) {
  const Time by_earlier_offset = local - offset_at(local - chrono::days(1), zone);
  const Time by_later_offset = local - offset_at(local + chrono::days(1), zone);
  return to_local(by_earlier_offset, zone) != local && to_local(by_later_offset, zone) == local ? by_later_offset
                                                                                                : by_earlier_offset;
}

bool falls_on(const When& when, chrono::sys_days day) {
  const chrono::year_month_day date(day);
  const chrono::day last = when.repeats ? (date.year() / date.month() / chrono::last).day() : chrono::day(31);
  return (when.weekdays.none() || when.weekdays[chrono::weekday(day).c_encoding()]) &&
         (!when.year || *when.year == date.year()) && (!when.month || *when.month == date.month()) &&
         (!when.day || std::min(*when.day, last) == date.day());
}

std::optional<Time> search(const When& when, chrono::sys_days from, chrono::days step, Time now,
                           const std::string& zone) {
  for (chrono::sys_days day = from; day <= std::max(from, local_day(now, zone)) + longest_wait + step; day += step) {
    if (!falls_on(when, day)) continue;
    const Time time = from_local(day + when.time_of_day.value_or(usual_hour), zone);
    if (time > now) return time;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Time> When::first(Time now, const std::string& zone) const {
  if (span.count() > 0) return now + span;
  const chrono::sys_days today = local_day(now, zone);
  if (repeats || !days)
    return search(*this, year ? chrono::sys_days(*year / 1 / 1) : today, chrono::days(1), now, zone);
  const Time time = from_local(time_of_day ? today + *days + *time_of_day : to_local(now, zone) + *days, zone);
  return time > now ? std::optional(time) : std::nullopt;
}

std::optional<Time> When::next(Time due, Time now, const std::string& zone) const {
  if (!repeats) return std::nullopt;
  now = std::max(now, due);
  if (span.count() > 0) return due + ((now - due) / span + 1) * span;
  return days ? search(*this, local_day(due, zone) + *days, *days, now, zone) : first(now, zone);
}

Time same_local_time(Time time, const std::string& from, const std::string& to) {
  return from_local(to_local(time, from), to);
}

std::string local_words(Time time, const std::string& zone) {
  return date::format("%A %F %R", chrono::floor<chrono::minutes>(to_local(time, zone)));
}

}  // namespace confab::reminders
