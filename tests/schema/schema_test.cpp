#include "models/schema/schema.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <random>

namespace confab {
namespace {

/// What is said of `value` as the argument `x`, or "" if it fits.
std::string fault(const Json& rule, const Json& value, const Json& definitions = Json::object()) {
  const Json schema{{"properties", {{"x", rule}}}, {"$defs", definitions}};
  const std::string said = schema_fault(schema, Json{{"x", value}}).value_or("");
  const std::string_view start = "the arguments do not fit the tool's schema: ";
  return said.starts_with(start) ? said.substr(start.size()) : said;
}

bool gave_up(const std::string& said) { return said.starts_with("the arguments cannot be checked"); }

TEST_CASE("each keyword passes what fits, and says where and what of the rest") {
  struct Case {
    const char* rule;
    const char* fits;
    const char* breaks;
    const char* said;
  };
  const std::vector<Case> cases{
      {R"({"type":"integer"})", "2.0", R"("2")", R"(`x` must be of type "integer", not string)"},
      {R"({"type":["string","null"]})", "null", "1", R"(`x` must be of type ["string","null"], not number)"},
      {R"({"type":"string","nullable":true})", "null", "[]", R"(`x` must be of type "string", not array)"},
      {R"({"enum":["a",1]})", "1.0", R"("1")", R"(`x` must be one of ["a",1])"},
      {R"({"const":{"a":1,"b":2}})", R"({"b":2,"a":1})", "{}", R"(`x` must be {"a":1,"b":2})"},
      {R"({"minimum":0})", "18446744073709551615", "-1", "`x` must be at least 0"},
      {R"({"maximum":1.5})", R"("9")", "2", "`x` must be at most 1.5"},
      {R"({"exclusiveMinimum":0})", "0.1", "0", "`x` must be above 0"},
      {R"({"exclusiveMaximum":3})", "2", "3", "`x` must be below 3"},
      {R"({"multipleOf":0.01})", "1234.56", "0.015", "`x` must be a multiple of 0.01"},
      {R"({"multipleOf":2})", "-4", "4.5", "`x` must be a multiple of 2"},
      {R"({"maxLength":2})", R"("é😀")", R"("a\u0000b")", "`x` must have a length of at most 2"},
      {R"({"minLength":1})", R"("a")", R"("")", "`x` must have a length of at least 1"},
      {R"({"pattern":"^[\\u00e0-\\u00ff]+$"})", R"("é")", R"("e")",
       R"(`x` must match the pattern "^[\\u00e0-\\u00ff]+$")"},
      {R"({"pattern":"^\\w+$"})", R"("e_1")", R"("é")", R"(`x` must match the pattern "^\\w+$")"},
      {R"({"pattern":"^\\S\\s[^\\S ]$"})", R"("é\u00a0\u3000")", R"("\u00a0 \t")",
       R"(`x` must match the pattern "^\\S\\s[^\\S ]$")"},
      {R"({"pattern":"^(?!-)[^\\s-]\\S$"})", R"("é😀")", R"("\u2003a")",
       R"(`x` must match the pattern "^(?!-)[^\\s-]\\S$")"},
      {R"({"minItems":1})", "{}", "[]", "`x` must have at least 1 item(s)"},
      {R"({"maxProperties":0})", "{}", R"({"a":1})", "`x` must have at most 0 key(s)"},
      {R"({"uniqueItems":true})", R"([1,"1"])", R"([{"a":1,"b":2},{"b":2,"a":1}])", "`x` must not hold an item twice"},
      {R"({"items":{"required":["a"]}})", R"([{"a":1}])", R"([{"a":1},{}])", "`x[1].a` is missing"},
      {R"({"items":[{"const":1}],"additionalItems":false})", "[1]", "[1,2]", "`x[1]` is not allowed"},
      {R"({"prefixItems":[{"const":1}],"items":{"const":2}})", "[1,2]", "[2,1]", "`x[0]` must be 1; `x[1]` must be 2"},
      {R"({"contains":{"const":1}})", "[2,1]", "[2]", R"(`x` has too few items that fit {"const":1})"},
      {R"({"contains":true,"minContains":0,"maxContains":1})", "[]", "[1,2]", "`x` has too many items that fit true"},
      {R"({"patternProperties":{"^a":true},"additionalProperties":false})", R"({"ab":1})", R"({"b":1})",
       "`x.b` is not allowed"},
      {R"({"propertyNames":{"maxLength":1}})", R"({"a":1})", R"({"ab":1})",
       R"(`x.ab` has a name that does not fit {"maxLength":1})"},
      {R"({"dependentRequired":{"a":["b"]}})", "{}", R"({"a":1})", "`x.b` is missing"},
      {R"({"dependencies":{"a":{"required":["b"]}}})", "{}", R"({"a":1})", "`x.b` is missing"},
      {R"({"allOf":[{"minimum":1},{"maximum":2}]})", "1", "3", "`x` must be at most 2"},
      {R"({"anyOf":[{"const":1},{"const":2}]})", "2", "3",
       "`x` fits none of its alternatives (`x` must be 1, or `x` must be 2)"},
      {R"({"oneOf":[{"minimum":1},{"minimum":2}]})", "1", "2",
       "`x` fits several alternatives of a oneOf, but must fit exactly one"},
      {R"({"not":{"const":1}})", "2", "1", R"(`x` must not fit {"const":1})"},
      {R"({"if":{"minimum":5},"then":{"const":6},"else":{"const":1}})", "6", "2", "`x` must be 1"},
      {R"({"pattern":"^(?!-)[a-z-]+$"})", R"("a-b")", R"("-rf")", R"(`x` must match the pattern "^(?!-)[a-z-]+$")"},
      {R"({"pattern":"^(.)\\1$"})", R"("éé")", R"("éé\n")", R"(`x` must match the pattern "^(.)\\1$")"},
      {R"({"minimum":0,"exclusiveMinimum":true})", "1", "0", "`x` must be above 0"},
      {R"({"maximum":1,"exclusiveMaximum":false})", "1", "2", "`x` must be at most 1"},
      {R"({"properties":{"a":{"required":true}},"required":null})", R"({"a":1})", "{}", "`x.a` is missing"},
      {R"({"anyOf":[{"properties":{"a":true}},{"properties":{"b":true}}],"unevaluatedProperties":false})",
       R"({"a":1,"b":2})", R"({"a":1,"c":3})", "`x.c` is not allowed"},
      {R"({"allOf":[{"prefixItems":[true]}],"unevaluatedItems":{"const":2}})", "[1,2]", "[1,1]", "`x[1]` must be 2"},
      {R"({"$ref":"#n","$defs":{"n":{"$anchor":"n","const":1}}})", "1", "2", "`x` must be 1"},
      {R"({"$dynamicRef":"#n","$defs":{"n":{"$dynamicAnchor":"n","const":1}}})", "1", "2", "`x` must be 1"},
      {R"({"$ref":"n.json#/$defs/a","$defs":{"n":{"$id":"n.json","$defs":{"a":{"const":1}}}}})", "1", "2",
       "`x` must be 1"},
  };
  for (const Case& each : cases) {
    CAPTURE(std::string(each.rule));
    CHECK(fault(parse_json(each.rule), parse_json(each.fits)) == "");
    CHECK(fault(parse_json(each.rule), parse_json(each.breaks)) == each.said);
    CHECK_FALSE(schema_flaw(parse_json(each.rule)));
  }
}

TEST_CASE("local references are followed, through recursion and escapes") {
  const Json definitions = parse_json(R"({"Tree<a/b>": {"type": "object", "required": ["name"],
      "properties": {"children": {"items": {"$ref": "#/$defs/Tree%3Ca~1b%3E"}}}}})");
  const Json tree{{"$ref", "#/$defs/Tree<a~1b>"}};

  CHECK(fault(tree, parse_json(R"({"name":1,"children":[{"name":2}]})"), definitions) == "");
  CHECK(fault(tree, parse_json(R"({"name":1,"children":[{"name":2,"children":[{}]}]})"), definitions) ==
        "`x.children[0].children[0].name` is missing");
  CHECK(fault({{"$ref", "#"}, {"type", "object"}}, parse_json(R"({"x":{"x":1}})")) ==
        R"(`x.x.x` must be of type "object", not number)");
}

TEST_CASE("a rule that cannot be checked lets nothing through that depends on it, and is named") {
  for (const char* text : {R"({"$ref":"https://schemas.invalid/a.json"})", R"({"$ref":"#/$defs/gone"})",
                           R"({"pattern":"("})", R"({"type":"str"})", R"({"minLength":"many"})", R"({"required":"a"})",
                           R"({"properties":{"a":"string"}})", R"({"anyOf":{"const":1}})"}) {
    CAPTURE(std::string(text));
    const Json rule = parse_json(text);
    const std::string flaw = schema_flaw({{"items", rule}}).value_or("");
    CHECK(flaw.starts_with('`' + rule.begin().key()));
    CHECK(fault(rule, "a").ends_with(flaw));
    CHECK(gave_up(fault({{"not", rule}}, "a")));
    CHECK(gave_up(fault({{"oneOf", {rule, true}}}, "a")));
    CHECK(gave_up(fault({{"if", rule}, {"then", false}}, "a")));
    CHECK(fault({{"anyOf", {rule, true}}}, "a") == "");
    CHECK(fault({{"properties", {{"absent", rule}}}}, Json::object()) == "");
    CHECK(fault({{"allOf", {rule, false}}}, "a") == "`x` is not allowed");
  }
}

TEST_CASE("a format refuses nothing, wherever it stands") {
  const Json rule{{"format", "date"}};
  CHECK(fault(rule, "a") == "");
  CHECK(fault({{"not", rule}}, "a") == "");
  CHECK(fault({{"oneOf", {rule, rule}}}, "a") == "");
}

TEST_CASE("a pattern that backtracks without end is given up on") {
  CHECK(gave_up(fault({{"pattern", "^(?=a)(a+)+$"}}, std::string(64, 'a') + "b")));
  CHECK(gave_up(fault({{"pattern", "(?=a*[bc])[ab]"}}, std::string(200'000, 'a'))));
}

TEST_CASE("a schema that loops or explodes is given up on") {
  Json definitions{{"loop", {{"$ref", "#/$defs/loop"}}}, {"d0", true}};
  for (int level = 1; level <= 60; ++level) {
    const Json below{{"$ref", fmt::format("#/$defs/d{}", level - 1)}};
    definitions[fmt::format("d{}", level)] = {{"allOf", {below, below}}};
  }
  CHECK(gave_up(fault({{"$ref", "#/$defs/loop"}}, 1, definitions)));
  CHECK(gave_up(fault({{"$ref", "#/$defs/d60"}}, 1, definitions)));
}

TEST_CASE("large arguments are checked, and what is said of them stays short") {
  Json numbers = Json::array();
  for (int number = 0; number < 20'000; ++number) numbers.push_back(number);
  CHECK(fault({{"uniqueItems", true}, {"items", {{"type", "integer"}}}}, numbers) == "");
  CHECK(fault({{"items", {{"type", "string"}}}}, numbers).size() < 300);
  CHECK(fault({{"pattern", "^(a+)+$"}}, std::string(1'000'000, 'a') + "b") ==
        R"(`x` must match the pattern "^(a+)+$")");
}

Json random_json(std::mt19937& random, int depth) {
  static const Json leaves = parse_json(
      R"([null,true,false,0,-1,2.5,1e308,-9223372036854775808,"","a","#","#/items","#/%","object","[",[],{}])");
  static const Json keys = parse_json(R"(["a","type","enum","const","minimum","exclusiveMaximum","multipleOf",
      "minLength","maxItems","minProperties","uniqueItems","pattern","required","properties","patternProperties",
      "additionalProperties","propertyNames","items","prefixItems","contains","minContains","dependencies","anyOf",
      "oneOf","allOf","not","if","then"])");
  const auto kind = random() % 4;
  if (depth == 0 || kind == 0) return leaves[random() % leaves.size()];
  Json value = kind == 1 ? Json::array() : Json::object();
  for (auto count = 1 + (random() % 3); count > 0; --count) {
    Json& slot = kind == 1 ? value.emplace_back() : value[keys[random() % keys.size()].get<std::string>()];
    slot = random_json(random, depth - 1);
  }
  return value;
}

TEST_CASE("no malformed schema throws, and none refuses both a value and, under `not`, the same value") {
  std::mt19937 random(7);
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    const Json rule = random_json(random, 3);
    const Json value = random_json(random, 2);
    const std::string said = fault(rule, value);
    if (gave_up(said)) CHECK(schema_flaw({{"properties", {{"x", rule}}}}));
    if (said.empty() || gave_up(said)) continue;
    ++refused;
    CAPTURE(dump_json({rule, value}));
    CHECK(fault({{"not", rule}}, value) == "");
  }
  CHECK(refused > 100);
}

}  // namespace
}  // namespace confab
