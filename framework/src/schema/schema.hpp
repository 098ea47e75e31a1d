#pragma once

#include <confab/text.hpp>
#include <optional>
#include <string>

namespace confab {

/// How a tool's `arguments` break its JSON Schema, in words for the model; nothing if they fit.
std::optional<std::string> schema_fault(const Json& schema, const Json& arguments);

}  // namespace confab
