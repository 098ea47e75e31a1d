#pragma once

#include <fmt/format.h>

#include <array>
#include <confab/error.hpp>
#include <confab/store.hpp>
#include <string_view>

#include "common/numbers.hpp"
#include "common/release.hpp"

namespace confab::stores {

inline std::array<std::uint64_t, 3> release_numbers(std::string_view release) {
  return {take_number("", release).value_or(0), take_number(".", release).value_or(0),
          take_number(".", release).value_or(0)};
}

/// Throws `store_unreadable` if this release is older than the one that the store in `place` needs for `access`.
inline void require_release(std::string_view needed, Access access, std::string_view place) {
  if (release_numbers(needed) <= release_numbers(this_release)) return;
  throw Error(Errc::store_unreadable,
              fmt::format("the store in {} is from a newer confab: {} it needs release {} or later, and this is {}. "
                          "Upgrade confab",
                          place, access == Access::write ? "writing to" : "reading", needed, this_release));
}

}  // namespace confab::stores
