#pragma once

#include <confab/options.hpp>
#include <string>

namespace confab {

/// Every key of what `describe_file` gives, as Markdown.
std::string reference_page(const Option& file);

}  // namespace confab
