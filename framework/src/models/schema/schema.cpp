#include "models/schema/schema.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/error.hpp>
#include <set>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "models/schema/assertions.hpp"
#include "models/schema/formats.hpp"
#include "models/schema/patterns.hpp"
#include "models/schema/structure.hpp"

namespace confab {
namespace schema {
namespace {

using nlohmann::json;

constexpr std::size_t max_faults = 5;
constexpr std::size_t max_fault_bytes = 400;
constexpr int max_depth = 4 * max_json_depth;
/// A unit is about one keyword applied to one small value.
constexpr std::size_t base_work = 1'000'000;
/// More is allowed for each unit that it takes to read the arguments.
constexpr std::size_t work_per_unit = 64;
constexpr std::size_t bytes_per_unit = 128;

struct TooMuchWork : std::exception {};

/// A value, and where it is in the arguments.
struct Place {
  const json& value;
  const Place* parent = nullptr;
  /// Null for an item of an array.
  const std::string* key = nullptr;
  std::size_t index = 0;

  [[nodiscard]] std::string path() const {
    if (parent == nullptr) return "";
    const std::string above = parent->path();
    if (key == nullptr) return fmt::format("{}[{}]", above, index);
    return fmt::format("{}{}{}", above, above.empty() ? "" : ".", shorten(*key, 60));
  }
};

struct Findings {
  std::vector<std::string> faults;
  /// A rule that could not be checked, so that a value without faults may still not fit.
  std::string flaw;
  /// A `format` was not checked. It refuses nothing, yet may be all that tells alternatives apart.
  bool has_format = false;
  /// The members and items that some rule has spoken of, while an `unevaluated` keyword waits to know.
  std::set<const json*> evaluated;

  [[nodiscard]] bool is_full() const { return faults.size() >= max_faults; }
  [[nodiscard]] Fit fit() const {
    if (!faults.empty()) return Fit::no;
    return has_format || !flaw.empty() ? Fit::unknown : Fit::yes;
  }

  /// Takes what a part of the schema has found, unless that part does not fit.
  void include(Findings& part) {
    if (part.fit() == Fit::no) return;
    if (flaw.empty()) flaw = part.flaw;
    has_format = has_format || part.has_format;
    evaluated.merge(part.evaluated);
  }
};

std::string describe_flaw(const std::string& keyword, const json& rule) {
  return fmt::format("`{}: {}` {}", keyword, abbreviated(rule.dump(), 200),
                     is_reference(keyword) ? "names nothing within the schema" : "is not valid JSON Schema");
}

/// In draft 4, `exclusiveMinimum: true` changes what `minimum` means.
bool is_switch(const std::string& keyword, const json& rule) {
  return rule.is_boolean() && (keyword == "exclusiveMinimum" || keyword == "exclusiveMaximum");
}

std::size_t units_to_read(const json& value) {
  std::size_t units = 1 + (value.is_string() ? value.get_ref<const std::string&>().size() / bytes_per_unit : 0);
  if (!value.is_structured()) return units;
  for (const auto& entry : value.items())
    units += units_to_read(entry.value()) + (value.is_object() ? entry.key().size() / bytes_per_unit : 0);
  return units;
}

struct Manner {
  bool checks_formats = false;
  Keys keys = Keys::all;
};

/// Checks one value. A keyword that is unknown refuses nothing.
class Walk {
 public:
  Walk(const json& root, std::size_t work, Manner manner) : references_(root), work_left_(work), manner_(manner) {}

  Findings findings(const json& schema, const Place& place) {
    Findings found;
    check(schema, place, found);
    return found;
  }

 private:
  void check(const json& schema, const Place& place, Findings& found) {
    spend(1);
    if (schema == false) report(place, "is not allowed", found);
    if (!schema.is_object() || found.is_full()) return;
    if (place.value.is_null() && member(schema, "nullable") == true) return;
    if (++depth_ > max_depth) throw TooMuchWork();
    const json& rest = member(schema, place.value.is_array() ? "unevaluatedItems" : "unevaluatedProperties");
    if (place.value.is_structured() && !rest.is_null()) {
      check_with_rest(schema, rest, place, found);
    } else {
      check_keywords(schema, place, found);
    }
    --depth_;
  }

  void check_keywords(const json& schema, const Place& place, Findings& found) {
    for (const auto& [keyword, rule] : schema.get_ref<const json::object_t&>()) {
      spend(1);
      if (is_left_out(keyword, rule)) continue;
      const auto [shape, is_new] = right_shapes_.try_emplace(&rule);
      if (is_new) shape->second = has_right_shape(keyword, rule);
      shape->second ? apply(keyword, rule, schema, place, found) : note_flaw(keyword, rule, found);
    }
    if (place.value.is_object()) check_members(schema, place, found);
    if (place.value.is_array()) check_items(schema, place, found);
  }

  /// `rest` is for the members or items that nothing else in `schema` speaks of.
  void check_with_rest(const json& schema, const json& rest, const Place& place, Findings& found) {
    Findings own{.faults = std::move(found.faults)};
    ++awaiting_rest_;
    check_keywords(schema, place, own);
    --awaiting_rest_;
    std::size_t at = 0;
    for (auto inner = place.value.begin(); inner != place.value.end(); ++inner, ++at) {
      spend(1);
      if (own.evaluated.contains(&*inner)) continue;
      check_inside(rest, {*inner, &place, place.value.is_object() ? shown(inner.key(), false) : nullptr, at}, own);
    }
    found.include(own);
    found.faults = std::move(own.faults);
  }

  /// For a member or an item.
  void check_inside(const json& schema, const Place& inside, Findings& found) {
    check(schema, inside, found);
    if (awaiting_rest_ > 0 && !schema.is_null()) found.evaluated.insert(&inside.value);
  }

  void apply(const std::string& keyword, const json& rule, const json& schema, const Place& place, Findings& found) {
    if (is_switch(keyword, rule)) return;
    if (keyword == "minimum" || keyword == "maximum") {
      const std::string exclusive = "exclusiveM" + keyword.substr(1);
      return check_assertion(member(schema, exclusive) == true ? exclusive : keyword, rule, place, found);
    }
    if (is_assertion(keyword)) return check_assertion(keyword, rule, place, found);
    if (keyword == "pattern") return check_pattern(rule, place, found);
    if (keyword == "required") return check_required(rule, place, found);
    if (keyword == "properties") return check_self_required(rule, place, found);
    if (keyword == "anyOf" || keyword == "oneOf") return check_alternatives(rule, keyword == "oneOf", place, found);
    if (keyword == "contains") return check_contains(schema, place, found);
    if (keyword == "dependencies" || keyword == "dependentRequired" || keyword == "dependentSchemas") {
      return check_dependencies(rule, place, found);
    }
    if (is_reference(keyword)) {
      const json* target = references_.target(rule);
      target != nullptr ? check(*target, place, found) : note_flaw(keyword, rule, found);
    } else if (keyword == "allOf") {
      for (const json& part : rule) check(part, place, found);
    } else if (keyword == "not" || keyword == "if") {
      Findings tried = findings(rule, place);
      const Fit fit = tried.fit();
      found.include(tried);
      if (keyword == "if" && fit != Fit::unknown)
        check(member(schema, fit == Fit::yes ? "then" : "else"), place, found);
      if (keyword == "not" && fit == Fit::yes) report(place, "must not fit " + quoted(rule), found);
    } else if (keyword == "format") {
      const bool is_checked =
          manner_.checks_formats && rule.is_string() && is_checked_format(rule.get_ref<const std::string&>());
      found.has_format = found.has_format || !is_checked;
      if (is_checked) check_format(rule, place, found);
    }
  }

  void check_format(const json& rule, const Place& place, Findings& found) {
    if (!place.value.is_string()) return;
    spend_on(place.value);
    const std::optional<std::string_view> example =
        example_unless_in_format(rule.get_ref<const std::string&>(), place.value.get_ref<const std::string&>());
    if (example) report(place, fmt::format("must have the format {}, as in {}", rule.dump(), *example), found);
  }

  void check_assertion(const std::string& keyword, const json& rule, const Place& place, Findings& found) {
    spend_on(rule);
    if (!place.value.is_structured() || keyword == "uniqueItems") spend_on(place.value);
    const Fit fit = judge(keyword, rule, place.value);
    if (fit == Fit::unknown) note_flaw(keyword, rule, found);
    if (fit == Fit::no) report(place, demand(keyword, rule, place.value), found);
  }

  void check_pattern(const json& rule, const Place& place, Findings& found) {
    if (!place.value.is_string()) return;
    if (match(rule.get_ref<const std::string&>(), place.value.get_ref<const std::string&>(), found) == Fit::no)
      report(place, "must match the pattern " + quoted(rule), found);
  }

  void check_required(const json& names, const Place& place, Findings& found) {
    if (!names.is_array() || !place.value.is_object()) return;
    spend_on(names);
    for (const json& name : names) {
      const auto& key = name.get_ref<const std::string&>();
      if (!place.value.contains(key)) report({name, &place, &key}, "is missing", found);
    }
  }

  /// In draft 3, and in many a file written by hand, a property has `required: true`.
  void check_self_required(const json& properties, const Place& place, Findings& found) {
    const auto [entry, is_new] = self_required_.try_emplace(&properties, json::array());
    if (is_new) {
      for (const auto& [key, rule] : properties.get_ref<const json::object_t&>()) {
        if (member(rule, "required") == true) entry->second.push_back(key);
      }
    }
    check_required(entry->second, place, found);
  }

  void check_alternatives(const json& alternatives, bool only_one, const Place& place, Findings& found) {
    std::vector<std::string> objections;
    std::size_t fitting = 0;
    bool is_settled = false;
    Findings together;
    for (const json& alternative : alternatives) {
      Findings tried = findings(alternative, place);
      together.include(tried);
      if (tried.fit() == Fit::yes) ++fitting;
      if (tried.fit() == Fit::no && objections.size() < max_faults) objections.push_back(std::move(tried.faults[0]));
      is_settled = is_settled || (!only_one && tried.faults.empty() && tried.flaw.empty());
      if (fitting > 0 && !only_one && awaiting_rest_ == 0) return;
    }
    if (is_settled) together.flaw.clear();
    if (fitting > 1 && only_one) report(place, "fits several alternatives of a oneOf, but must fit exactly one", found);
    if (fitting == 0 && together.fit() == Fit::yes) {
      report(place, fmt::format("fits none of its alternatives ({})", fmt::join(objections, ", or ")), found);
    }
    found.include(together);
  }

  void check_dependencies(const json& rule, const Place& place, Findings& found) {
    for (const auto& [key, needed] : rule.get_ref<const json::object_t&>()) {
      spend(1 + (key.size() / bytes_per_unit));
      if (!place.value.contains(key)) continue;
      needed.is_array() ? check_required(needed, place, found) : check(needed, place, found);
    }
  }

  void check_members(const json& schema, const Place& place, Findings& found) {
    const json& properties = member(schema, "properties");
    const json& by_pattern = member(schema, "patternProperties");
    const json& others = member(schema, "additionalProperties");
    const json& names = member(schema, "propertyNames");
    for (const auto& [key, value] : place.value.get_ref<const json::object_t&>()) {
      spend(1 + (key.size() / bytes_per_unit));
      bool is_described = properties.contains(key);
      const Place inside{value, &place, shown(key, is_described)};
      if (!names.is_null()) {
        Findings tried = findings(names, {json(key)});
        found.include(tried);
        if (tried.fit() == Fit::no) report(inside, "has a name that does not fit " + quoted(names), found);
      }
      if (is_described) check_inside(properties[key], inside, found);
      if (by_pattern.is_object()) {
        for (const auto& [pattern, rule] : by_pattern.get_ref<const json::object_t&>()) {
          const Fit fit = match(pattern, key, found);
          if (fit == Fit::yes) check_inside(rule, inside, found);
          is_described = is_described || fit != Fit::no;
        }
      }
      if (!is_described) check_inside(others, inside, found);
    }
  }

  void check_items(const json& schema, const Place& place, Findings& found) {
    // Draft 7 writes a tuple under `items`; 2020-12 under `prefixItems`.
    const json& items = member(schema, "items");
    const json& tuple = items.is_array() ? items : member(schema, "prefixItems");
    const json& rest = items.is_array() ? member(schema, "additionalItems") : items;
    for (std::size_t at = 0; at < place.value.size(); ++at) {
      check_inside(tuple.is_array() && at < tuple.size() ? tuple[at] : rest, {place.value[at], &place, nullptr, at},
                   found);
    }
  }

  void check_contains(const json& schema, const Place& place, Findings& found) {
    if (!place.value.is_array()) return;
    const json& wanted = schema["contains"];
    std::size_t surely = 0;
    std::size_t maybe = 0;
    for (const json& item : place.value) {
      Findings tried = findings(wanted, {item});
      const Fit fit = tried.fit();
      found.include(tried);
      if (fit != Fit::no && awaiting_rest_ > 0) found.evaluated.insert(&item);
      if (fit == Fit::yes) ++surely;
      if (fit != Fit::no) ++maybe;
    }
    const json& least = member(schema, "minContains");
    const json& most = member(schema, "maxContains");
    if (least.is_number() ? maybe < least : maybe == 0) {
      report(place, "has too few items that fit " + quoted(wanted), found);
    }
    if (most.is_number() && surely > most) report(place, "has too many items that fit " + quoted(wanted), found);
  }

  /// `pattern` is a part of the schema.
  Fit match(const std::string& pattern, const std::string& text, Findings& found) {
    const auto [entry, is_new] = patterns_.try_emplace(&pattern);
    if (is_new) {
      entry->second = Pattern::compile(pattern);
      spend(entry->second ? 100 + entry->second->size() : 10'000);
    }
    spend(1);
    if (!entry->second) {
      if (found.flaw.empty()) note_flaw("pattern", pattern, found);
      return Fit::unknown;
    }
    std::size_t steps = work_left_ * bytes_per_unit;
    const Fit fit = entry->second->match(text, steps);
    if (fit == Fit::unknown) throw TooMuchWork();
    work_left_ = steps / bytes_per_unit;
    return fit;
  }

  void note_flaw(const std::string& keyword, const json& rule, Findings& found) {
    if (!found.flaw.empty()) return;
    spend_on(rule);
    found.flaw = describe_flaw(keyword, rule);
  }

  void report(const Place& place, const std::string& fault, Findings& found) {
    if (found.is_full()) return;
    const std::string path = place.path();
    spend(4 + (path.size() / 4));
    const std::string line = fmt::format("{} {}", path.empty() ? "the whole" : fmt::format("`{}`", path), fault);
    found.faults.push_back(abbreviated(line, max_fault_bytes));
  }

  [[nodiscard]] const std::string* shown(const std::string& key, bool is_in_schema) const {
    static const std::string any_key = "*";
    return is_in_schema || manner_.keys == Keys::all ? &key : &any_key;
  }

  std::string quoted(const json& rule) {
    spend_on(rule);
    return rule.dump();
  }

  void spend(std::size_t units) {
    if (units > work_left_) throw TooMuchWork();
    work_left_ -= units;
  }

  void spend_on(const json& value) { spend(units_to_read(value)); }

  References references_;
  /// Each by a part of the schema.
  std::map<const json*, bool> right_shapes_;
  std::map<const json*, json> self_required_;
  std::map<const std::string*, std::unique_ptr<const Pattern>> patterns_;
  std::size_t work_left_;
  Manner manner_;
  int depth_ = 0;
  int awaiting_rest_ = 0;
};

std::optional<std::string> flaw_in_rule(const std::string& keyword, const json& rule, References& references) {
  if (is_left_out(keyword, rule) || is_switch(keyword, rule)) return std::nullopt;
  if (!has_right_shape(keyword, rule) || (is_reference(keyword) && references.target(rule) == nullptr) ||
      (is_assertion(keyword) && judge(keyword, rule, nullptr) == Fit::unknown) ||
      (keyword == "pattern" && !Pattern::compile(rule.get_ref<const std::string&>())))
    return describe_flaw(keyword, rule);
  if (keyword != "patternProperties") return std::nullopt;
  for (const auto& entry : rule.items()) {
    if (!Pattern::compile(entry.key())) return describe_flaw("pattern", entry.key());
  }
  return std::nullopt;
}

/// Nothing if it is too much work.
std::optional<Findings> examine(const Json& schema, const Json& value, Manner manner) {
  // These find a key without reading all the others.
  const json rules(schema);
  const json values(value);
  try {
    return Walk(rules, base_work + (work_per_unit * units_to_read(values)), manner).findings(rules, {values});
  } catch (const TooMuchWork&) {
    return std::nullopt;
  }
}

}  // namespace
}  // namespace schema

std::optional<std::string> schema_fault(const Json& schema, const Json& arguments) {
  const std::optional<schema::Findings> found = schema::examine(schema, arguments, {});
  if (!found) {
    return "the arguments cannot be checked: they are too large for the tool's schema, or it refers to itself "
           "endlessly";
  }
  if (!found->faults.empty())
    return fmt::format("the arguments do not fit the tool's schema: {}", fmt::join(found->faults, "; "));
  if (found->flaw.empty()) return std::nullopt;
  return fmt::format("the arguments cannot be checked, since the tool's schema needs mending: {}", found->flaw);
}

std::optional<std::string> output_fault(const Json& schema, const Json& output, Keys keys) {
  const std::optional<schema::Findings> found = schema::examine(schema, output, {.checks_formats = true, .keys = keys});
  if (!found) return "it is too large for the schema, or the schema refers to itself endlessly";
  if (!found->faults.empty()) return fmt::to_string(fmt::join(found->faults, "; "));
  if (found->flaw.empty()) return std::nullopt;
  return fmt::format("the schema needs mending: {}", found->flaw);
}

std::optional<std::string> schema_flaw(const Json& schema) {
  const nlohmann::json rules(schema);
  schema::References references(rules);
  std::optional<std::string> flaw;
  schema::visit_schemas(rules, [&](const nlohmann::json& part) {
    for (const auto& entry : part.items()) {
      if (!flaw) flaw = schema::flaw_in_rule(entry.key(), entry.value(), references);
    }
  });
  return flaw;
}

std::string checked_output_schema(const Json& schema) {
  if (!schema.is_object()) {
    throw Error(
        Errc::invalid_input,
        fmt::format(R"(it is a JSON {}, but a schema is an object, like {{"type": "object"}})", schema.type_name()));
  }
  std::string text = dump_json(schema);
  if (text.size() > limits::mib) throw Error(Errc::invalid_input, "it is over the limit of 1 MiB");
  if (const std::optional<std::string> flaw = schema_flaw(schema)) throw Error(Errc::invalid_input, *flaw);
  return text;
}

void warn_of_schema_flaw(Environment& environment, std::string_view tool, const Json& schema) {
  const std::optional<std::string> flaw = schema_flaw(schema);
  if (!flaw) return;
  environment.log(
      LogLevel::warning,
      fmt::format("mend the schema of the tool {}: {}, so each call that depends on it is refused", tool, *flaw));
}

}  // namespace confab
