#pragma once

#include <confab/error.hpp>
#include <string_view>

namespace confab {

/// A name that this release does not know reads as `internal`.
Errc errc_from_string(std::string_view name);

}  // namespace confab
