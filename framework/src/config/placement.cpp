#include "config/placement.hpp"

#include <fmt/format.h>

namespace confab {
namespace {

using Kind = YamlNode::Kind;
using Type = Option::Type;
using Form = Description::Form;

bool fits(const YamlNode::Entry& entry, const std::vector<Option>& fields) {
  const Description* field = find_option(fields, entry.key);
  return field != nullptr && has_shape(*entry.value, *field);
}

/// Adds each place directly inside `owner` where `entry` would be right.
void find_places(const YamlNode::Entry& entry, const Description& owner, const std::string& place,
                 std::vector<std::string>& places) {
  if (owner.type == Type::list || owner.type == Type::map) {
    return find_places(entry, owner.item(), "an entry of " + place, places);
  }
  bool found = fits(entry, owner.children);
  for (const Option& option : owner.variants) {
    const Description& variant = option.description();
    if (owner.form == Form::tagged) {
      found = found || fits(entry, variant.children);
    } else if (variant.name == entry.key) {
      places.push_back(fmt::format("{}, as `- {}`", shown(owner.name), variant.name));
    } else if (fits(entry, variant.children)) {
      places.push_back(fmt::format("`- {}:` in {}", variant.name, shown(owner.name)));
    }
  }
  if (found) places.push_back(place);
}

}  // namespace

bool has_shape(const YamlNode& node, const Description& description) {
  if (node.kind == Kind::null || (node.kind == Kind::scalar && description.may_be_path)) return true;
  switch (description.type) {
    case Type::list:
      return node.kind == Kind::list;
    case Type::json:
    case Type::map:
      return node.kind == Kind::mapping;
    case Type::object: {
      // A bare name will do where nothing else is needed.
      const bool takes_name = description.form == Form::named || description.form == Form::abridged ||
                              (description.form == Form::tagged && description.children.size() == 1);
      return node.kind == Kind::mapping || (node.kind == Kind::scalar && takes_name);
    }
    default:
      return node.kind == Kind::scalar;
  }
}

std::optional<std::string> belongs_further_out(const YamlNode::Entry& entry, const std::vector<Enclosure>& enclosures) {
  for (auto enclosure = enclosures.rbegin(); enclosure != enclosures.rend(); ++enclosure) {
    if (!fits(entry, enclosure->fields)) continue;
    return fmt::format("the key {} is indented too far; it belongs {}", shown(entry.key),
                       enclosure->key.empty() ? "at the top level" : "directly under " + shown(enclosure->key));
  }
  return std::nullopt;
}

std::optional<std::string> belongs_further_in(const YamlNode::Entry& entry, const std::vector<Option>& fields) {
  std::vector<std::string> places;
  for (const Option& field : fields) find_places(entry, field.description(), shown(field.description().name), places);
  if (places.empty()) return std::nullopt;
  return indent_more(entry, fmt::format("{}", fmt::join(places, " or ")));
}

std::string indent_more(const YamlNode::Entry& entry, std::string_view place) {
  return fmt::format("the key {} is not indented enough; it belongs under {}", shown(entry.key), place);
}

}  // namespace confab
