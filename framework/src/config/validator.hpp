#pragma once

#include <confab/environment.hpp>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "config/description.hpp"
#include "config/faults.hpp"
#include "config/value.hpp"
#include "config/yaml_tree.hpp"

namespace confab {

/// Checks a whole file against `description`, and fills in variables and defaults. What is wrong is added to `faults`
/// and is absent from the result. So is, with no fault, a value whose variable is not set, unless `needs_variables`
/// is true of the top-level key that it stands under, or of that key, a dot and its own.
std::shared_ptr<const Value> validate(const YamlNode& root, const Description& description, ConfigFile file,
                                      const std::function<bool(std::string_view)>& needs_variables,
                                      Environment& environment, Faults& faults);

}  // namespace confab
