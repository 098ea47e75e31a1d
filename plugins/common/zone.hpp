#pragma once

#include <chrono>
#include <confab/environment.hpp>
#include <optional>
#include <string>

/// A zone is an IANA name, or empty for this machine's. Its file is read the first time.
namespace confab {

/// Local time less UTC.
std::chrono::seconds offset_at(Time now, const std::string& zone);

/// For `Option::checked_by`.
std::optional<std::string> check_zone(const std::string& zone);

}  // namespace confab
