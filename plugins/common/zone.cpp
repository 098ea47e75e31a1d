#include "common/zone.hpp"

#include <date/tz.h>
#include <fmt/format.h>

#include <ctime>
#include <exception>

namespace confab {

std::chrono::seconds offset_at(Time now, const std::string& zone) {
  if (!zone.empty()) return date::locate_zone(zone)->get_info(now).offset;
  const std::time_t seconds = std::chrono::system_clock::to_time_t(now);
  std::tm local{};
  ::localtime_r(&seconds, &local);
  return std::chrono::seconds(local.tm_gmtoff);
}

std::optional<std::string> check_zone(const std::string& zone) {
  try {
    if (!zone.empty()) date::locate_zone(zone);
    return std::nullopt;
  } catch (const std::exception&) {
    return fmt::format("this machine knows no time zone `{}`; use an IANA name, such as Europe/Madrid or UTC", zone);
  }
}

}  // namespace confab
