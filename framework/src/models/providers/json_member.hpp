#pragma once

#include <confab/text.hpp>
#include <nlohmann/json.hpp>
#include <string>

namespace confab {

/// Null if `node` has no such member, or is no object.
inline const Json& member_of(const Json& node, const std::string& key) {
  static const Json nothing;
  const auto found = node.find(key);
  return found == node.end() ? nothing : *found;
}

}  // namespace confab
