#pragma once

#include <confab/environment.hpp>
#include <string>
#include <vector>

namespace confab {

struct DotEnv;
struct YamlNode;

/// For a bot that reaches no service: gives a made-up value in `variables` to each one that is not set, if it only
/// says where a service is or opens it. Returns their names.
std::vector<std::string> add_stand_in_variables(const YamlNode& root, Environment& environment, DotEnv& variables);

}  // namespace confab
