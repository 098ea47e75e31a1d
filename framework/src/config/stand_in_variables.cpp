#include "config/stand_in_variables.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "config/dot_env.hpp"
#include "config/variables.hpp"
#include "config/yaml_tree.hpp"

namespace confab {
namespace {

bool is_about_a_service(std::string_view key) {
  constexpr std::array keys{"api_key", "url", "headers", "env", "oauth", "token", "run", "command"};
  return std::ranges::find(keys, key) != keys.end();
}

struct StandInFinder {
  void visit(const YamlNode& node, std::string_view key, bool is_of_service) {
    for (const YamlNode::Entry& entry : node.entries)
      visit(*entry.value, entry.key, is_of_service || is_about_a_service(entry.key));
    for (const std::string& name : fill_variables(node.text, environment, variables).unset) {
      if (!is_of_service && !suggests_secret(name)) continue;
      const bool starts_url = key == "url" && node.text.starts_with("${" + name + '}');
      const bool is_port = key == "url" && node.text.find(":${" + name + '}') != std::string::npos;
      const std::string value = starts_url ? "https://not-set.invalid" : "variable-not-set";
      if (variables.values.emplace(name, is_port && !suggests_secret(name) ? "9" : value).second) names.push_back(name);
    }
  }

  Environment& environment;
  DotEnv& variables;
  std::vector<std::string> names;
};

}  // namespace

std::vector<std::string> add_stand_in_variables(const YamlNode& root, Environment& environment, DotEnv& variables) {
  StandInFinder finder{environment, variables};
  for (const YamlNode::Entry& section : root.entries) {
    if (section.key != "store" && section.key != "channels" && section.key != "tracing" && section.key != "visitors")
      finder.visit(*section.value, section.key, false);
  }
  return finder.names;
}

}  // namespace confab
