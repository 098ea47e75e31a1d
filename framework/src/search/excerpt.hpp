#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace confab {

/// The stretch of `text` that holds the most of a query's folded `words`, on one line, with `…` where it was cut.
std::string excerpt_around(std::string_view text, const std::vector<std::string>& words);

}  // namespace confab
