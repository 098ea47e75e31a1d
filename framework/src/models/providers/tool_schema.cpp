#include "models/providers/tool_offer.hpp"

#include <algorithm>
#include <confab/text.hpp>
#include <nlohmann/json.hpp>
#include <set>

#include "base/strings.hpp"
#include "models/providers/json_member.hpp"

namespace confab {
namespace {

constexpr std::size_t longest_remark = 4096;

bool holds(const Json& list, const Json& value) {
  return list.is_array() && std::find(list.begin(), list.end(), value) != list.end();
}

/// The one type that stands best for `node`. Text fits a schema that says nothing.
std::string type_of(const Json& node) {
  // A text is a list of itself here.
  for (const Json& type : member_of(node, "type")) {
    if (type.is_string() && type != "null") return type.get<std::string>();
  }
  if (node.contains("properties") || node.contains("required")) return "object";
  if (node.contains("items") || node.contains("prefixItems")) return "array";
  const Json& choices = member_of(node, "enum");
  const Json& value = choices.is_array() && !choices.empty() ? choices.front() : member_of(node, "const");
  if (value.is_number_integer()) return "integer";
  return value.is_null() ? "string" : value.type_name();
}

/// Tells the model of `keywords`, which `node` no longer has.
void remark_on(Json& node, const Json& keywords) {
  if (keywords.empty()) return;
  const Json& before = member_of(node, "description");
  const std::string opening = before.is_string() ? before.get<std::string>() + '\n' : "";
  node["description"] = opening + "It must also fit: " + abbreviated(dump_json(keywords), longest_remark);
}

/// Gives each array in the schema `node` its `items`.
void state_items(Json& node) {
  if (!node.is_object()) return;
  const Json& type = member_of(node, "type");
  if ((type == "array" || holds(type, "array")) && !node.contains("items")) node["items"] = Json::object();
  for (const auto& [key, value] : node.items()) {
    const bool has_schemas_by_name = key == "properties" || key == "$defs" || key == "definitions";
    const bool has_schemas = key == "anyOf" || key == "oneOf" || key == "allOf" || key == "prefixItems";
    if (has_schemas_by_name || has_schemas) std::for_each(value.begin(), value.end(), state_items);
    if (key == "items" || key == "additionalProperties") state_items(value);
  }
}

/// Rewrites the parts of one schema. References may loop, and multiply its size, so depth and work are bounded; what
/// lies beyond is left open.
class SchemaRewriter {
 public:
  explicit SchemaRewriter(const Json& root) : root_(root), bytes_left_(16 * std::ssize(dump_json(root)) + 256'000) {}

  /// `node`, with what its reference and its branches say as its own keywords.
  Json merged(const Json& node, int depth) {
    if (!node.is_object() || depth > deepest || --steps_left_ < 0) return Json::object();
    bytes_left_ -= std::ssize(dump_json(node));
    if (bytes_left_ < 0) steps_left_ = 0;
    Json whole = node;
    for (const char* key : {"$ref", "allOf", "anyOf", "oneOf"}) whole.erase(key);
    if (const Json* target = target_of(member_of(node, "$ref"))) absorb(whole, merged(*target, depth + 1));
    for (const Json& part : member_of(node, "allOf")) absorb(whole, merged(part, depth + 1));
    for (const char* key : {"anyOf", "oneOf"}) {
      std::vector<Json> branches;
      for (const Json& branch : member_of(node, key)) {
        if (member_of(branch, "type") != "null") branches.push_back(merged(branch, depth + 1));
      }
      if (branches.empty()) continue;
      absorb(whole, branches.size() == 1 ? branches.front() : common_to(branches));
      if (branches.size() > 1) remark_on(whole, {{key, branches}});
    }
    return whole;
  }

  Json plain(const Json& node, int depth) {
    const Json whole = merged(node, depth);
    const std::string type = depth == 0 ? "object" : type_of(whole);
    Json kept = {{"type", type}};
    Json dropped = Json::object();
    for (const auto& [key, value] : whole.items()) {
      const auto is_text = [](const Json& choice) { return choice.is_string(); };
      const bool is_choice_of_texts = key == "enum" && type == "string" && value.is_array() && !value.empty() &&
                                      std::all_of(value.begin(), value.end(), is_text);
      if ((key == "description" && value.is_string()) || is_choice_of_texts) {
        kept[key] = value;
      } else if (!key.starts_with('$') && !is_listed(key, unremarkable_) && --steps_left_ >= 0) {
        dropped[key] = value;
      }
    }
    if (type == "array") kept["items"] = plain(member_of(whole, "items"), depth + 1);
    if (type == "object") keep_properties(whole, kept, depth);
    remark_on(kept, dropped);
    return kept;
  }

 private:
  static constexpr int deepest = 12;

  [[nodiscard]] const Json* target_of(const Json& reference) const {
    if (!reference.is_string() || !reference.get_ref<const std::string&>().starts_with('#')) return nullptr;
    try {
      return &root_.at(Json::json_pointer(reference.get<std::string>().substr(1)));
    } catch (const Json::exception&) {
      return nullptr;
    }
  }

  /// Adds what `part` says and `whole` does not.
  void absorb(Json& whole, const Json& part) {
    for (const auto& [key, value] : part.items()) {
      if (--steps_left_ < 0) return;
      Json& known = whole[key];
      if (known.is_null()) {
        known = value;
      } else if (key == "properties" && known.is_object() && value.is_object()) {
        for (auto property = value.begin(); property != value.end() && --steps_left_ >= 0; ++property) {
          if (!known.contains(property.key())) known[property.key()] = property.value();
        }
      } else if (key == "required" && known.is_array() && value.is_array()) {
        for (auto name = value.begin(); name != value.end() && --steps_left_ >= 0; ++name) {
          if (!holds(known, *name)) known.push_back(*name);
        }
      }
    }
  }

  /// A schema with the first branch's type and every branch's properties, which requires what all of them require.
  Json common_to(const std::vector<Json>& branches) {
    Json common = {{"type", type_of(branches.front())}};
    if (branches.front().contains("items")) common["items"] = branches.front()["items"];
    Json forms = Json::object();
    for (const Json& branch : branches) {
      const Json& properties = member_of(branch, "properties");
      if (!properties.is_object()) continue;
      for (auto property = properties.begin(); property != properties.end() && --steps_left_ >= 0; ++property) {
        if (!holds(forms[property.key()], *property)) forms[property.key()].push_back(*property);
      }
    }
    for (const auto& [name, choices] : forms.items()) {
      common["properties"][name] = choices.size() == 1 ? choices.front() : Json{{"anyOf", choices}};
    }
    for (const Json& name : member_of(branches.front(), "required")) {
      const auto needs_it = [&name](const Json& branch) { return holds(member_of(branch, "required"), name); };
      if (--steps_left_ >= 0 && std::ranges::all_of(branches, needs_it)) common["required"].push_back(name);
    }
    return common;
  }

  void keep_properties(const Json& whole, Json& kept, int depth) {
    Json properties = Json::object();
    if (const Json& given = member_of(whole, "properties"); given.is_object()) {
      for (auto property = given.begin(); property != given.end() && steps_left_ > 0; ++property) {
        properties[property.key()] = plain(property.value(), depth + 1);
      }
    }
    std::set<std::string> required;
    for (const Json& name : member_of(whole, "required")) {
      if (name.is_string()) required.insert(name.get<std::string>());
    }
    for (const auto& property : properties.items()) {
      if (required.contains(property.key())) kept["required"].push_back(property.key());
    }
    kept["properties"] = std::move(properties);
  }

  const Json& root_;
  const Wordings unremarkable_{"type",        "properties",          "required", "items", "title",
                               "definitions", "additionalProperties"};
  std::ptrdiff_t bytes_left_;
  int steps_left_ = 5000;
};

Json with_object_root(const Json& schema) {
  const auto has = [&schema](const char* key) { return schema.contains(key); };
  const bool is_compound = std::ranges::any_of(std::array{"$ref", "allOf", "anyOf", "oneOf"}, has);
  Json root = is_compound ? SchemaRewriter(schema).merged(schema, 0) : schema;
  Json dropped = Json::object();
  for (const char* key : {"not", "enum", "const"}) {
    if (!root.contains(key)) continue;
    dropped[key] = root[key];
    root.erase(key);
  }
  remark_on(root, dropped);
  root["type"] = "object";
  return root;
}

}  // namespace

std::string schema_under(SchemaRule rule, const std::string& schema) {
  if (rule == SchemaRule::any) return schema;
  const Json given = parse_json(schema);
  if (rule == SchemaRule::plain) return dump_json(SchemaRewriter(given).plain(given, 0));
  Json root = with_object_root(given);
  if (rule == SchemaRule::stated_members) {
    if (!member_of(root, "properties").is_object()) root["properties"] = Json::object();
    state_items(root);
  }
  return dump_json(root);
}

}  // namespace confab
