#include "common/period.hpp"

#include <fmt/format.h>

#include <chrono>
#include <utility>

#include "common/zone.hpp"

namespace confab::spending {
namespace {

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

}  // namespace confab::spending
