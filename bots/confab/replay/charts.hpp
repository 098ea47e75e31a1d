#pragma once

#include <string>
#include <string_view>

#include "replay/findings.hpp"

namespace confab::cli {

/// `text` as the content of an element or of a quoted attribute.
std::string as_html(std::string_view text);

/// A `figure` for each chart. They show cost, or tokens if nothing has a price.
std::string replay_charts(const ReplayFindings& findings);

}  // namespace confab::cli
