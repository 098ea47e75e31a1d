#pragma once

#include <confab/environment.hpp>
#include <cstdint>
#include <string>

namespace confab::spending {

enum class Period : std::uint8_t { day, month };

/// A day in some time zone's calendar.
class LocalDay {
 public:
  /// `zone` is an IANA name, or empty for this machine's. Reads the zone's file the first time.
  LocalDay(Time now, std::string zone);

  /// Such as "2026-03-01" or "2026-03".
  [[nodiscard]] std::string name_of(Period period) const;
  /// When the next one starts, such as "at the start of 2026-04-01 (Europe/Madrid)".
  [[nodiscard]] std::string end_of(Period period) const;

 private:
  std::string zone_;
  std::chrono::sys_days date_;
};

}  // namespace confab::spending
