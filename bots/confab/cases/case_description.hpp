#pragma once

#include <confab/options.hpp>
#include <memory>

#include "config/faults.hpp"
#include "config/yaml_tree.hpp"

namespace confab::cases {

/// Every key that a file of cases may have.
Option describe_cases();

/// The file as that description wants it. One value stands for a list of it, `restart` for `restart: true`, and the
/// data under `arguments`, `result` and `metadata` for its JSON. `${` stays text, since cases have no variables.
std::shared_ptr<const YamlNode> spell_out(const YamlNode& root, const Option& description, Faults& faults);

}  // namespace confab::cases
