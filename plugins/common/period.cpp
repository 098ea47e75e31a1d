#include "common/period.hpp"

#include <date/tz.h>
#include <fmt/format.h>

#include <chrono>
#include <ctime>
#include <exception>
#include <utility>

namespace confab::spending {
namespace {

std::chrono::seconds offset_at(Time now, const std::string& zone) {
  if (!zone.empty()) return date::locate_zone(zone)->get_info(now).offset;
  const std::time_t seconds = std::chrono::system_clock::to_time_t(now);
  std::tm local{};
  ::localtime_r(&seconds, &local);
  return std::chrono::seconds(local.tm_gmtoff);
}

std::string month_name(const std::chrono::year_month_day& date) {
  return fmt::format("{}-{:02}", static_cast<int>(date.year()), static_cast<unsigned>(date.month()));
}

std::string day_name(const std::chrono::year_month_day& date) {
  return fmt::format("{}-{:02}", month_name(date), static_cast<unsigned>(date.day()));
}

}  // namespace

LocalDay::LocalDay(Time now, std::string zone)
    : zone_(std::move(zone)), date_(std::chrono::floor<std::chrono::days>(now + offset_at(now, zone_))) {}

std::string LocalDay::name_of(Period period) const {
  return period == Period::day ? day_name(date_) : month_name(date_);
}

std::string LocalDay::end_of(Period period) const {
  const std::chrono::year_month_day today(date_);
  const std::string next = period == Period::day ? day_name(date_ + std::chrono::days(1))
                                                 : day_name(today.year() / today.month() / 1 + std::chrono::months(1));
  return fmt::format("at the start of {} ({})", next, zone_.empty() ? "the bot's local time" : zone_);
}

std::optional<std::string> check_zone(const std::string& zone) {
  try {
    if (!zone.empty()) date::locate_zone(zone);
    return std::nullopt;
  } catch (const std::exception&) {
    return fmt::format("this machine knows no time zone `{}`; use an IANA name, such as Europe/Madrid or UTC", zone);
  }
}

}  // namespace confab::spending
