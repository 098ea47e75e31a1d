// valijson judges single values. The walk through the schema is ours, since valijson's knows no 2020-12, matches with
// std::regex, which overflows the stack on long text, and has no bound for a $ref that leads back to itself.
#include "schema/schema.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/url/pct_string_view.hpp>

#include "schema/assertions.hpp"
#include "schema/patterns.hpp"
#include "support/strings.hpp"

namespace confab {
namespace schema {
namespace {

using nlohmann::json;

constexpr std::size_t max_faults = 5;
constexpr std::size_t max_fault_bytes = 400;
constexpr int max_depth = 4 * max_json_depth;
/// A unit is about one keyword applied to one small value.
constexpr std::size_t max_work = 1'000'000;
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
  /// Some rule could not be checked, so a value without faults may still not fit.
  bool unsure = false;

  [[nodiscard]] bool is_full() const { return faults.size() >= max_faults; }
  [[nodiscard]] Fit fit() const {
    if (!faults.empty()) return Fit::no;
    return unsure ? Fit::unknown : Fit::yes;
  }
};

/// Null if `object` is none, or lacks the key.
const json& member(const json& object, const std::string& key) {
  static const json none;
  const auto found = object.find(key);
  return found == object.end() ? none : *found;
}

/// Checks one call's arguments. A keyword that is unknown or malformed refuses nothing.
class Walk {
 public:
  explicit Walk(const json& root) : root_(root) {}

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
    for (const auto& [keyword, rule] : schema.get_ref<const json::object_t&>()) {
      spend(1);
      apply(keyword, rule, schema, place, found);
    }
    if (place.value.is_object()) check_members(schema, place, found);
    if (place.value.is_array()) check_items(schema, place, found);
    --depth_;
  }

  void apply(const std::string& keyword, const json& rule, const json& schema, const Place& place, Findings& found) {
    if (Assertions::has(keyword)) return check_assertion(keyword, rule, place, found);
    if (keyword == "pattern") return check_pattern(rule, place, found);
    if (keyword == "required") return check_required(rule, place, found);
    if (keyword == "$ref") return check_reference(rule, place, found);
    if (keyword == "anyOf" || keyword == "oneOf") return check_alternatives(rule, keyword == "oneOf", place, found);
    if (keyword == "contains") return check_contains(schema, place, found);
    if (keyword == "dependencies" || keyword == "dependentRequired" || keyword == "dependentSchemas") {
      return check_dependencies(rule, place, found);
    }
    if (keyword == "allOf" && rule.is_array()) {
      for (const json& part : rule) check(part, place, found);
    } else if (keyword == "not" || keyword == "if") {
      const Fit fit = rule.is_object() || rule.is_boolean() ? findings(rule, place).fit() : Fit::unknown;
      if (fit == Fit::unknown) {
        found.unsure = true;
      } else if (keyword == "if") {
        check(member(schema, fit == Fit::yes ? "then" : "else"), place, found);
      } else if (fit == Fit::yes) {
        report(place, "must not fit " + quoted(rule), found);
      }
    } else if (keyword == "format" || keyword == "$dynamicRef" || keyword.starts_with("unevaluated")) {
      found.unsure = true;
    }
  }

  void check_assertion(const std::string& keyword, const json& rule, const Place& place, Findings& found) {
    spend_on(rule);
    if (!place.value.is_structured() || keyword == "uniqueItems") spend_on(place.value);
    const Fit fit = assertions_.judge(keyword, rule, place.value);
    if (fit == Fit::unknown) found.unsure = true;
    if (fit == Fit::no) report(place, Assertions::demand(keyword, rule, place.value), found);
  }

  void check_pattern(const json& rule, const Place& place, Findings& found) {
    if (!rule.is_string() || !place.value.is_string()) return;
    const Fit fit = match(rule.get_ref<const std::string&>(), place.value.get_ref<const std::string&>());
    if (fit == Fit::unknown) found.unsure = true;
    if (fit == Fit::no) report(place, "must match the pattern " + quoted(rule), found);
  }

  void check_required(const json& names, const Place& place, Findings& found) {
    if (!names.is_array() || !place.value.is_object()) return;
    spend_on(names);
    for (const json& name : names) {
      const auto* key = name.get_ptr<const std::string*>();
      if (key != nullptr && !place.value.contains(*key)) report({name, &place, key}, "is missing", found);
    }
  }

  /// Follows pointers into this schema, and nothing else.
  void check_reference(const json& rule, const Place& place, Findings& found) {
    const auto [entry, is_new] = targets_.try_emplace(&rule);
    if (const auto* text = rule.get_ptr<const std::string*>(); is_new && text != nullptr && text->starts_with('#')) {
      // Generators of schemas often leave a name unescaped.
      const auto escaped = boost::urls::make_pct_string_view(*text);
      try {
        entry->second = &root_.at(json::json_pointer((escaped ? escaped->decode() : *text).substr(1)));
      } catch (const json::exception&) {
        spend(100);
      }
    }
    if (entry->second == nullptr) {
      found.unsure = true;
    } else {
      check(*entry->second, place, found);
    }
  }

  void check_alternatives(const json& alternatives, bool only_one, const Place& place, Findings& found) {
    if (!alternatives.is_array() || alternatives.empty()) return;
    std::vector<std::string> objections;
    std::size_t fitting = 0;
    bool unsure = false;
    for (const json& alternative : alternatives) {
      Findings tried = findings(alternative, place);
      if (tried.fit() == Fit::yes && !only_one) return;
      if (tried.fit() == Fit::yes) ++fitting;
      if (tried.fit() == Fit::unknown) unsure = true;
      if (tried.fit() == Fit::no && objections.size() < max_faults) objections.push_back(std::move(tried.faults[0]));
    }
    found.unsure = found.unsure || unsure;
    if (fitting > 1) report(place, "fits several alternatives of a oneOf, but must fit exactly one", found);
    if (fitting == 0 && !unsure) {
      report(place, fmt::format("fits none of its alternatives ({})", fmt::join(objections, ", or ")), found);
    }
  }

  void check_dependencies(const json& rule, const Place& place, Findings& found) {
    if (!rule.is_object()) return;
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
      const Place inside{value, &place, &key};
      if (!names.is_null() && findings(names, {json(key)}).fit() == Fit::no) {
        report(inside, "has a name that does not fit " + quoted(names), found);
      }
      found.unsure = found.unsure || !names.is_null();
      bool is_described = properties.contains(key);
      if (is_described) check(properties[key], inside, found);
      if (by_pattern.is_object()) {
        for (const auto& [pattern, rule] : by_pattern.get_ref<const json::object_t&>()) {
          const Fit fit = match(pattern, key);
          if (fit == Fit::yes) check(rule, inside, found);
          if (fit == Fit::unknown) found.unsure = true;
          is_described = is_described || fit != Fit::no;
        }
      }
      if (!is_described) check(others, inside, found);
    }
  }

  void check_items(const json& schema, const Place& place, Findings& found) {
    // Draft 7 writes a tuple under `items`; 2020-12 under `prefixItems`.
    const json& items = member(schema, "items");
    const json& tuple = items.is_array() ? items : member(schema, "prefixItems");
    const json& rest = items.is_array() ? member(schema, "additionalItems") : items;
    for (std::size_t at = 0; at < place.value.size(); ++at) {
      check(tuple.is_array() && at < tuple.size() ? tuple[at] : rest, {place.value[at], &place, nullptr, at}, found);
    }
  }

  void check_contains(const json& schema, const Place& place, Findings& found) {
    if (!place.value.is_array()) return;
    const json& wanted = schema["contains"];
    std::size_t surely = 0;
    std::size_t maybe = 0;
    for (const json& item : place.value) {
      const Fit fit = findings(wanted, {item}).fit();
      if (fit == Fit::yes) ++surely;
      if (fit != Fit::no) ++maybe;
    }
    found.unsure = found.unsure || surely != maybe;
    const json& least = member(schema, "minContains");
    const json& most = member(schema, "maxContains");
    if (least.is_number() ? maybe < least : maybe == 0) {
      report(place, "has too few items that fit " + quoted(wanted), found);
    }
    if (most.is_number() && surely > most) report(place, "has too many items that fit " + quoted(wanted), found);
  }

  /// `pattern` is a part of the schema.
  Fit match(const std::string& pattern, const std::string& text) {
    const auto [entry, is_new] = patterns_.try_emplace(&pattern);
    if (is_new) {
      entry->second = compile_pattern(pattern);
      spend(entry->second ? 100 + static_cast<std::size_t>(entry->second->ProgramSize()) : 10'000);
    }
    spend(1);
    if (!entry->second) return Fit::unknown;
    // RE2's worst case, which few patterns come near.
    const std::size_t cost = text.size() * static_cast<std::size_t>(entry->second->ProgramSize()) / bytes_per_unit;
    if (cost > max_work / 2) return Fit::unknown;
    spend(cost);
    return RE2::PartialMatch(text, *entry->second) ? Fit::yes : Fit::no;
  }

  void report(const Place& place, const std::string& fault, Findings& found) {
    if (found.is_full()) return;
    const std::string path = place.path();
    spend(4 + (path.size() / 4));
    const std::string line = fmt::format("{} {}", path.empty() ? "the whole" : fmt::format("`{}`", path), fault);
    found.faults.push_back(abbreviated(line, max_fault_bytes));
  }

  std::string quoted(const json& rule) {
    spend_on(rule);
    return rule.dump();
  }

  void spend(std::size_t units) {
    work_ += units;
    if (work_ > max_work) throw TooMuchWork();
  }

  /// For reading all of `value`.
  void spend_on(const json& value) {
    spend(1 + (value.is_string() ? value.get_ref<const std::string&>().size() / bytes_per_unit : 0));
    if (!value.is_structured()) return;
    for (const auto& entry : value.items()) {
      if (value.is_object()) spend(entry.key().size() / bytes_per_unit);
      spend_on(entry.value());
    }
  }

  const json& root_;
  Assertions assertions_;
  std::map<const json*, const json*> targets_;
  std::map<const std::string*, std::unique_ptr<const RE2>> patterns_;
  std::size_t work_ = 0;
  int depth_ = 0;
};

}  // namespace
}  // namespace schema

std::optional<std::string> schema_fault(const Json& schema, const Json& arguments) {
  // These find a key without reading all the others.
  const nlohmann::json rules(schema);
  const nlohmann::json values(arguments);
  try {
    const schema::Findings found = schema::Walk(rules).findings(rules, {values});
    if (found.faults.empty()) return std::nullopt;
    return fmt::format("the arguments do not fit the tool's schema: {}", fmt::join(found.faults, "; "));
  } catch (const schema::TooMuchWork&) {
    return "the arguments cannot be checked: they are too large for the tool's schema, or it refers to itself "
           "endlessly";
  }
}

}  // namespace confab
