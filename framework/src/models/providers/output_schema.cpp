#include "models/providers/output_schema.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <string>
#include <utility>

#include "models/providers/json_member.hpp"
#include "models/providers/known_services.hpp"

namespace confab {
namespace {

bool has_type(const Json& node, const char* name) {
  // A text is a list of itself here.
  const Json& types = member_of(node, "type");
  return std::find(types.begin(), types.end(), name) != types.end();
}

bool may_be_null(const Json& node) {
  const Json& branches = member_of(node, "anyOf");
  return has_type(node, "null") || std::any_of(branches.begin(), branches.end(), may_be_null);
}

/// Null unless `reference` names one of the root's definitions.
const Json& definition_in(const Json& root, const Json& reference) {
  static const Json nothing;
  for (const std::string section : {"$defs", "definitions"}) {
    const std::string opening = "#/" + section + '/';
    if (reference.is_string() && reference.get_ref<const std::string&>().starts_with(opening))
      return member_of(member_of(root, section), reference.get_ref<const std::string&>().substr(opening.size()));
  }
  return nothing;
}

class SchemaCloser {
 public:
  SchemaCloser(const Json& root, Closing closing) : root_(root), closing_(closing) {}

  std::optional<ClosedSchema> run() {
    // Pydantic writes a recursive model as a reference to its definition.
    const Json& top = root_.contains("$ref") ? definition_in(root_, root_["$ref"]) : root_;
    if (member_of(top, "type") != "object") return std::nullopt;
    result_.schema = closed(top);
    for (const char* section : {"$defs", "definitions"}) {
      if (root_.contains(section)) result_.schema[section] = each_closed(root_[section]);
    }
    return is_possible_ ? std::optional(std::move(result_)) : std::nullopt;
  }

 private:
  Json closed(const Json& node) {
    if (!node.is_object()) return impossible();
    if (const Json& parts = member_of(node, "allOf"); !parts.is_null()) {
      result_.is_partial = true;
      return parts.is_array() && parts.size() == 1 && !node.contains("type") ? closed(parts.front()) : impossible();
    }
    if (node.contains("$ref")) {
      if (node["$ref"] != "#" && definition_in(root_, node["$ref"]).is_null()) return impossible();
      // OpenAI takes nothing beside a reference.
      result_.is_partial = result_.is_partial || node.size() > 1;
      return {{"$ref", node["$ref"]}};
    }
    Json kept = Json::object();
    for (const auto& [key, rule] : node.items()) {
      if (key == "anyOf" || key == "oneOf") {
        if (node.contains("type") || kept.contains("anyOf")) return impossible();
        kept["anyOf"] = each_closed(rule);
      } else if (is_kept(key, rule)) {
        kept[key] = rule;
      } else if (!is_listed(key, unsaid_) && !rule.is_null()) {
        result_.is_partial = true;
      }
    }
    if (has_type(node, "array"))
      kept["items"] = node.contains("prefixItems") ? impossible() : closed(member_of(node, "items"));
    if (has_type(node, "object")) close_object(node, kept);
    const bool says_what =
        kept.contains("type") || kept.contains("anyOf") || kept.contains("enum") || kept.contains("const");
    return says_what ? kept : impossible();
  }

  /// For a list of schemas, or schemas by name.
  Json each_closed(const Json& schemas) {
    Json copies = schemas;
    for (Json& schema : copies) schema = closed(schema);
    return copies;
  }

  void close_object(const Json& node, Json& kept) {
    const Json& properties = member_of(node, "properties");
    const Json& others = member_of(node, "additionalProperties");
    const bool is_open = others.is_null() ? properties.empty() : others != false;
    if (is_open || node.contains("patternProperties")) is_possible_ = false;

    std::set<std::string> required;
    for (const Json& name : member_of(node, "required")) {
      if (name.is_string()) required.insert(name.get<std::string>());
    }
    Json members = properties.is_object() ? each_closed(properties) : Json::object();
    Json names = Json::array();
    for (const auto& [name, member] : members.items()) {
      if (required.erase(name) > 0 || (closing_.requires_nullable && may_be_null(member))) {
        names.push_back(name);
      } else {
        result_.has_optional = true;
      }
    }
    if (!required.empty()) is_possible_ = false;
    kept["properties"] = std::move(members);
    kept["required"] = std::move(names);
    kept["additionalProperties"] = false;
  }

  [[nodiscard]] bool is_kept(const std::string& key, const Json& rule) const {
    if (key == "format") return rule.is_string() && is_listed(rule.get_ref<const std::string&>(), formats_);
    return is_listed(key, basics_) || (closing_.with_bounds && is_listed(key, bounds_));
  }

  Json impossible() {
    is_possible_ = false;
    return Json::object();
  }

  const Wordings basics_{"type", "enum", "const", "title", "description"};
  const Wordings bounds_{"pattern",          "minimum",    "maximum",  "exclusiveMinimum",
                         "exclusiveMaximum", "multipleOf", "minItems", "maxItems"};
  const Wordings formats_{"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"};
  /// These are written anew, or tell the model nothing.
  const Wordings unsaid_{"properties", "required", "additionalProperties", "items", "$defs", "definitions", "$schema",
                         "$id",        "$comment", "discriminator"};
  const Json& root_;
  Closing closing_;
  ClosedSchema result_;
  bool is_possible_ = true;
};

bool strains_grammar(const std::string& key, const Json& rule) {
  // A grammar spells out each repetition and each digit.
  constexpr double most_repetitions = 100;
  constexpr double largest_number = 1e9;
  if (!rule.is_number()) return key == "pattern";
  const bool is_size = key.ends_with("Length") || key.ends_with("Items");
  return key != "const" && std::abs(rule.get<double>()) > (is_size ? most_repetitions : largest_number);
}

void ease_for_grammar(Json& node) {
  if (node.is_array()) std::for_each(node.begin(), node.end(), ease_for_grammar);
  if (!node.is_object()) return;
  Json kept = Json::object();
  for (const auto& [key, rule] : node.items()) {
    if (strains_grammar(key, rule)) continue;
    if (key == "properties" || key == "$defs" || key == "definitions") {
      std::for_each(rule.begin(), rule.end(), ease_for_grammar);
    } else if (key != "enum" && key != "const") {
      ease_for_grammar(rule);
    }
    // The keys are known to differ.
    kept.get_ref<Json::object_t&>().emplace_back(key, std::move(rule));
  }
  node = std::move(kept);
}

}  // namespace

Json schema_for_grammar(Json schema) {
  ease_for_grammar(schema);
  return schema;
}

std::optional<ClosedSchema> closed_schema(const Json& schema, Closing closing) {
  return SchemaCloser(schema, closing).run();
}

}  // namespace confab
