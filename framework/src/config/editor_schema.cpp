#include "config/file_description.hpp"

#include <cmath>
#include <confab/text.hpp>
#include <nlohmann/json.hpp>

#include "config/description.hpp"

namespace confab {
namespace {

using Form = Description::Form;
using Type = Option::Type;

Json schema_of(const Description& option);

Json reference(const char* name) { return {{"$ref", std::string("#/definitions/") + name}}; }
Json any_of(std::initializer_list<Json> choices) { return {{"anyOf", Json::array_t(choices)}}; }
Json of_type(const char* type) { return {{"type", type}}; }
Json matching(const char* pattern) { return {{"type", "string"}, {"pattern", pattern}}; }
Json bound(double number) {
  return number == std::trunc(number) && std::abs(number) < 1e15 ? Json(std::llround(number)) : Json(number);
}

bool is_needed(const Option& field) { return field.description().required; }

Json fields_schema(const std::vector<Option>& fields) {
  Json schema = {{"type", "object"}, {"properties", Json::object()}, {"additionalProperties", false}};
  for (const Option& field : fields) {
    const Description& option = field.description();
    // A key with no value counts as left out.
    Json& property = schema["properties"][option.name];
    if (!option.help.empty()) property["description"] = option.help;
    const Json value = schema_of(option);
    Json choices = value.contains("anyOf") ? value["anyOf"] : Json::array({value});
    if (!option.required) choices.push_back(of_type("null"));
    property["anyOf"] = std::move(choices);
    if (option.default_value) {
      const bool is_typed = option.type == Type::integer || option.type == Type::number || option.type == Type::boolean;
      const Json typed = Json::parse(*option.default_value, nullptr, false);
      property["default"] = is_typed && !typed.is_discarded() ? typed : Json(*option.default_value);
    }
    if (option.required) schema["required"].push_back(option.name);
  }
  return schema;
}

Json tagged_schema(const Description& option) {
  const Description& tag = option.item();
  Json schema = fields_schema(option.children);
  schema.erase("additionalProperties");
  for (const Option& variant : option.variants) {
    const Description& kind = variant.description();
    Json condition = {{"properties", {{tag.name, {{"const", kind.name}}}}}};
    if (tag.default_value != kind.name) condition["required"] = Json::array({tag.name});
    Json fields = fields_schema(kind.children);
    for (const Option& shared : option.children) fields["properties"][shared.description().name] = true;
    schema["allOf"].push_back({{"if", std::move(condition)}, {"then", std::move(fields)}});
  }
  if (std::any_of(option.children.begin() + 1, option.children.end(), is_needed)) return schema;
  return any_of({schema, Json{{"enum", tag.choices}}, reference("variable")});
}

Json named_schema(const Description& option) {
  Json with_options = {{"type", "object"},
                       {"properties", Json::object()},
                       {"additionalProperties", false},
                       {"minProperties", 1},
                       {"maxProperties", 1}};
  Json choices = Json::array();
  for (const Option& variant : option.variants) {
    const Description& kind = variant.description();
    Json ways = Json::array({fields_schema(kind.children), reference("switch")});
    if (std::ranges::none_of(kind.children, is_needed)) {
      ways.push_back(of_type("null"));
      choices.push_back({{"const", kind.name}, {"description", kind.help}});
    }
    with_options["properties"][kind.name] = {{"description", kind.help}, {"anyOf", std::move(ways)}};
  }
  choices.push_back(std::move(with_options));
  choices.push_back(reference("variable"));
  return {{"anyOf", std::move(choices)}};
}

Json schema_of(const Description& option) {
  switch (option.type) {
    case Type::integer:
    case Type::number: {
      Json number = of_type(option.type == Type::integer ? "integer" : "number");
      if (option.range)
        number.update({{"minimum", bound(option.range->first)}, {"maximum", bound(option.range->second)}});
      return any_of({number, reference("number_as_text")});
    }
    case Type::boolean:
      return reference("switch");
    case Type::duration:
      return reference("time");
    case Type::choice:
      return any_of({Json{{"enum", option.choices}}, reference("variable")});
    case Type::json:
      return option.may_be_path ? any_of({of_type("object"), reference("text")}) : of_type("object");
    case Type::list:
      return {{"type", "array"}, {"items", schema_of(option.item())}};
    case Type::map: {
      const Description& item = option.item();
      const bool may_be_empty = item.type == Type::object && std::ranges::none_of(item.children, is_needed);
      return {{"type", "object"},
              {"additionalProperties", may_be_empty ? any_of({schema_of(item), of_type("null")}) : schema_of(item)}};
    }
    case Type::object:
      if (option.form == Form::tagged) return tagged_schema(option);
      if (option.form == Form::abridged) return any_of({fields_schema(option.children), schema_of(option.item())});
      return option.form == Form::named ? named_schema(option) : fields_schema(option.children);
    default:
      return reference("text");
  }
}

}  // namespace

std::string editor_schema(const Option& file) {
  Json schema = {{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "A confab bot"}};
  schema.update(schema_of(file.description()));
  schema["definitions"] = {
      {"variable", matching(R"(\$\{[A-Za-z_])")},
      {"text", {{"type", Json::array({"string", "number", "boolean"})}}},
      {"number_as_text", any_of({matching(R"(^[-+]?[0-9_.]+([eE][-+]?[0-9]+)?$)"), reference("variable")})},
      {"switch", any_of({of_type("boolean"), Json{{"enum", Json::array({"true", "false", "yes", "no", "on", "off"})}},
                         reference("variable")})},
      {"time", any_of({matching(R"(^[0-9.]+ ?(ms|s|m|h|d|w)$)"), reference("variable")})},
  };
  return schema.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace confab
