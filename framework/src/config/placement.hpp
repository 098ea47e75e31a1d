#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/description.hpp"
#include "config/yaml_tree.hpp"

/// Finds where a key that is out of place belongs.
namespace confab {

/// A mapping that encloses the key in question.
struct Enclosure {
  /// Its own key; empty for the whole file.
  std::string key;
  std::vector<Option> fields;
};

/// Whether `node` is a scalar, list or mapping, as `description` wants.
bool has_shape(const YamlNode& node, const Description& description);

/// The fault and its fix, if `entry` would be right in one of `enclosures`, which are listed from the outside in.
std::optional<std::string> belongs_further_out(const YamlNode::Entry& entry, const std::vector<Enclosure>& enclosures);

/// The fault and its fix, if `entry` would be right somewhere inside one of `fields`.
std::optional<std::string> belongs_further_in(const YamlNode::Entry& entry, const std::vector<Option>& fields);

/// The fault of a key that is one level too far out, and belongs under `place`.
std::string indent_more(const YamlNode::Entry& entry, std::string_view place);

}  // namespace confab
