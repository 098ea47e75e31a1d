#include "models/providers/output_schema.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "models/providers/known_services.hpp"

namespace confab {
namespace {

/// Null if `node` has no such member, or is no object.
const Json& keyword_of(const Json& node, const std::string& key) {
  static const Json nothing;
  const auto found = node.find(key);
  return found == node.end() ? nothing : *found;
}

bool has_type(const Json& node, const char* name) {
  // A text is a list of itself here.
  const Json& types = keyword_of(node, "type");
  return std::find(types.begin(), types.end(), name) != types.end();
}

bool may_be_null(const Json& node) {
  const Json& branches = keyword_of(node, "anyOf");
  return has_type(node, "null") || std::any_of(branches.begin(), branches.end(), may_be_null);
}

/// Null unless `reference` names one of the root's definitions.
const Json& definition_in(const Json& root, const Json& reference) {
  static const Json nothing;
  for (const std::string section : {"$defs", "definitions"}) {
    const std::string opening = "#/" + section + '/';
    if (reference.is_string() && reference.get_ref<const std::string&>().starts_with(opening))
      return keyword_of(keyword_of(root, section), reference.get_ref<const std::string&>().substr(opening.size()));
  }
  return nothing;
}

class SchemaCloser {
 public:
  SchemaCloser(const Json& root, Closing closing) : root_(root), closing_(closing) {}

  std::optional<ClosedSchema> run() {
    // Pydantic writes a recursive model as a reference to its definition.
    const Json& top = root_.contains("$ref") ? definition_in(root_, root_["$ref"]) : root_;
    if (keyword_of(top, "type") != "object") return std::nullopt;
    result_.schema = closed(top);
    for (const char* section : {"$defs", "definitions"}) {
      if (root_.contains(section)) result_.schema[section] = each_closed(root_[section]);
    }
    return is_possible_ ? std::optional(std::move(result_)) : std::nullopt;
  }

 private:
  Json closed(const Json& node) {
    if (!node.is_object()) return impossible();
    if (const Json& parts = keyword_of(node, "allOf"); !parts.is_null()) {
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
      kept["items"] = node.contains("prefixItems") ? impossible() : closed(keyword_of(node, "items"));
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
    const Json& properties = keyword_of(node, "properties");
    const Json& others = keyword_of(node, "additionalProperties");
    const bool is_open = others.is_null() ? properties.empty() : others != false;
    if (is_open || node.contains("patternProperties")) is_possible_ = false;

    std::set<std::string> required;
    for (const Json& name : keyword_of(node, "required")) {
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

}  // namespace

std::optional<ClosedSchema> closed_schema(const Json& schema, Closing closing) {
  return SchemaCloser(schema, closing).run();
}

}  // namespace confab
