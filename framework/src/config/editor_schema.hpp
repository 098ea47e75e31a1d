#pragma once

#include <confab/options.hpp>
#include <string>

namespace confab {

/// The JSON Schema (draft 7, which editors know best) of what `describe_file` gives. It cannot hold the checks that
/// are code, so a file that fits it may still be refused.
std::string editor_schema(const Option& file);

}  // namespace confab
