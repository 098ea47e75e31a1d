#include "config/validator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/strings.hpp"
#include "config/free_form.hpp"
#include "config/placement.hpp"
#include "config/scalars.hpp"
#include "config/text_checks.hpp"
#include "config/variables.hpp"

namespace confab {
namespace {

using Entry = YamlNode::Entry;
using Form = Description::Form;
using Kind = YamlNode::Kind;
using Origin = Value::Origin;
using Type = Option::Type;
using ValuePointer = std::shared_ptr<Value>;

Entry empty_entry(std::string key, Position position) {
  return {std::move(key), position, std::make_shared<YamlNode>(YamlNode{.position = position})};
}

/// A single value stands for the object's first field.
Entry spelled_out(Entry entry, const Description& object) {
  if (entry.value->kind == Kind::scalar) {
    entry.value = std::make_shared<YamlNode>(
        YamlNode{.kind = Kind::mapping, .entries = {{object.item().name, entry.value->position, entry.value}}});
  }
  return entry;
}

std::vector<std::string> model_names(const YamlNode& root) {
  std::vector<std::string> names;
  const Entry* models = root.find("models");
  if (models == nullptr || models->value->kind != Kind::mapping) return names;
  for (const Entry& model : models->value->entries) names.push_back(model.key);
  return names;
}

/// For `key:value`, which YAML reads as one word. What follows the colon may be a secret.
std::optional<std::string> missing_space(std::string_view word) {
  const std::size_t colon = word.find(':');
  if (colon == std::string_view::npos || !is_plain_name(word.substr(0, colon), 64)) return std::nullopt;
  if (word.substr(colon).starts_with("://")) return std::nullopt;
  return fmt::format("put a space after the colon of {}", shown(word.substr(0, colon)));
}

std::string wrong_shape(const Entry& entry, const Description& description) {
  const YamlNode& node = *entry.value;
  std::string fix = "put the value in quotes if its brackets or colon are part of it";
  if (description.type == Type::list) {
    fix = "start each item with `- ` on a line of its own, or write [first, second]";
  } else if (description.form == Form::named) {
    return fmt::format("an entry of {} must be a name, or a name with options", shown(entry.key));
  } else if (has_shape({.kind = Kind::mapping}, description)) {
    fix = node.kind == Kind::list ? "remove the dashes, and write each entry as `name: value`"
                                  : missing_space(node.text).value_or("write `key: value` lines, indented under it");
  } else if (description.type != Type::text && description.type != Type::secret) {
    fix = "give one value, on the key's line";
  }
  const char* found = node.kind == Kind::list ? "a list" : node.kind == Kind::mapping ? "a mapping" : "a single value";
  return fmt::format("{} must be {}, not {}; {}", shown(entry.key), expectation(description), found, fix);
}

std::string owner_name(const Entry& entry) { return entry.key.empty() ? "the file" : shown(entry.key); }

class Validator {
 public:
  Validator(const YamlNode& root, ConfigFile file, const std::function<bool(std::string_view)>& needs_variables,
            Environment& environment, Faults& faults)
      : file_(std::make_shared<ConfigFile>(std::move(file))),
        needs_variables_(needs_variables),
        environment_(environment),
        faults_(faults),
        scalars_(environment, model_names(root)) {}

  ValuePointer read(const Entry& entry, const Description& description) {
    const YamlNode& node = *entry.value;
    if (description.may_be_path && node.kind != Kind::mapping) {
      Description path = description;
      path.type = Type::path;
      path.may_be_path = false;
      return read(entry, path);
    }
    if (!has_shape(node, description)) {
      faults_.add(entry.position, belongs_further_out(entry, enclosures_).value_or(wrong_shape(entry, description)));
      return absent(entry, description);
    }
    switch (description.type) {
      case Type::list:
      case Type::map:
        return read_items(entry, description);
      case Type::json:
        return read_json(entry, description);
      case Type::object:
        if (description.form == Form::named) return read_named(entry, description);
        if (description.form == Form::tagged) return read_tagged(spelled_out(entry, description), description);
        return read_fields(description.form == Form::abridged ? spelled_out(entry, description) : entry,
                           description.children);
      default:
        return read_scalar(entry, description);
    }
  }

 private:
  ValuePointer absent(const Entry& entry, const Description& description) const {
    return std::make_shared<Value>(Value{.type = description.type, .file = file_, .position = entry.position});
  }

  /// The value of a field that the file leaves out. Nothing inside it is missed either.
  ValuePointer omitted(const Description& description, Position position) {
    ++omitted_depth_;
    auto value = read(empty_entry(description.name, position), description);
    --omitted_depth_;
    value->origin = value->origin == Origin::defaulted ? Origin::defaulted : Origin::absent;
    return value;
  }

  void report_empty(const Entry& entry, const Description& description) {
    if (omitted_depth_ > 0) return;
    faults_.add(entry.position, fmt::format("{} is empty; give it {}", shown(entry.key),
                                            description.children.empty() ? expectation(description) : "an entry"));
  }

  /// Returns nothing if a variable is amiss.
  std::optional<FilledText> fill(const YamlNode& node, std::string_view key = {}) {
    FilledText filled = fill_variables(node.text, environment_, file_->variables);
    if (filled.malformed) {
      faults_.add(node.position, "`${` starts no variable here; write ${NAME} or ${NAME:-default}, or `$${` for `${`");
    }
    const auto is_needed = [&] {
      return needs_variables_(section_) || needs_variables_(fmt::format("{}.{}", section_, key));
    };
    if (filled.looked_in_file && !file_->variables.fault.empty() && is_needed())
      throw Error(Errc::invalid_config, file_->variables.fault);
    for (const std::string& name : filled.unset) {
      if (!is_needed()) break;
      faults_.add(node.position, fmt::format("the environment variable {0} is not set; set it, there or in a .env "
                                             "beside this file, give a default with ${{{0}:-default}}, or write "
                                             "$${{{0}}} to keep the text",
                                             name));
    }
    return filled.malformed || !filled.unset.empty() ? std::nullopt : std::optional(std::move(filled));
  }

  ValuePointer read_scalar(const Entry& entry, const Description& description) {
    const YamlNode& node = *entry.value;
    auto value = absent(entry, description);
    if (description.type == Type::text || description.type == Type::path) report_cut_text(node, entry.key, faults_);
    auto filled = fill(node, entry.key);
    if (!filled) return value;

    Origin origin = Origin::written;
    const bool may_be_blank = description.type == Type::text && !description.required && node.kind != Kind::null;
    if (is_blank(filled->text) && !may_be_blank) {
      if (description.required) report_empty(entry, description);
      if (!description.default_value) return value;
      filled = FilledText{.text = *description.default_value};
      origin = Origin::defaulted;
    }
    value->position = node.position;
    value->defaulted_variable = filled->defaulted;
    value->default_start = filled->default_start;
    if (const auto fault = scalars_.read(description, entry.key, node.text, *filled, *value)) {
      faults_.add(node.position, *fault);
    } else {
      value->origin = origin;
    }
    return value;
  }

  ValuePointer read_json(const Entry& entry, const Description& description) {
    auto value = absent(entry, description);
    if (entry.value->kind == Kind::null) {
      if (description.required) report_empty(entry, description);
      return value;
    }
    const auto json = std::make_shared<const Json>(to_json(*entry.value, entry.key, Meant::unknown));
    value->origin = Origin::written;
    value->scalar = json;
    value->identity = dump_json(*json);
    return value;
  }

  Json to_json(const YamlNode& node, std::string_view key, Meant meant) {
    if (meant != Meant::number && meant != Meant::boolean) report_cut_text(node, key, faults_);
    if (node.kind == Kind::null) return nullptr;
    if (node.kind == Kind::scalar) {
      const auto filled = fill(node);
      return filled ? free_form_scalar(node, filled->text, key, meant, faults_) : Json();
    }
    Json json = node.kind == Kind::list ? Json::array() : Json::object();
    for (const Entry& entry : node.entries) {
      if (node.kind == Kind::list) {
        if (entry.value->kind == Kind::null && (key == "stop" || key == "stop_sequences")) {
          faults_.add(node.position,
                      fmt::format("an entry of {} is empty; if it starts with `#`, put it in quotes", shown(key)));
        }
        json.push_back(to_json(*entry.value, key, meant_for(entry, node, meant)));
        continue;
      }
      if (const auto fault = missing_space(entry.key); fault && entry.value->kind == Kind::null) {
        faults_.add(entry.position, *fault);
      }
      // The keys are known to differ, and looking each one up would take quadratic time.
      json.get_ref<Json::object_t&>().emplace_back(entry.key,
                                                   to_json(*entry.value, entry.key, meant_for(entry, node, meant)));
    }
    return json;
  }

  ValuePointer read_items(const Entry& entry, const Description& description) {
    auto value = absent(entry, description);
    if (entry.value->kind != Kind::null) value->origin = Origin::written;
    if (description.required && entry.value->entries.empty()) report_empty(entry, description);

    const Description& item = description.item();
    const bool is_list = description.type == Type::list;
    for (const Entry& written : entry.value->entries) {
      const Entry named{is_list ? entry.key : written.key, written.position, written.value};
      if (const auto fault = is_list ? std::nullopt : stray_entry(written, entry, item)) {
        faults_.add(written.position, *fault);
      } else if (written.value->kind == Kind::null && (is_list || item.type != Type::object)) {
        faults_.add(written.position,
                    fmt::format("an entry of {} is empty; remove it, or put its text in quotes", shown(entry.key)));
      } else if (auto child = read(named, item); child->origin != Origin::absent) {
        value->children.emplace_back(written.key, std::move(child));
      }
    }
    return value;
  }

  /// A map takes any name, so a key that strays into it shows only by what it holds.
  std::optional<std::string> stray_entry(const Entry& entry, const Entry& map, const Description& item) const {
    if (entry.value->kind == Kind::null && missing_space(entry.key) && item.type != Type::object) {
      return missing_space(entry.key);
    }
    if (item.type != Type::object) return std::nullopt;
    std::vector<Option> fields = item.children;
    for (const Option& variant : item.variants)
      std::ranges::copy(variant.description().children, back_inserter(fields));
    const auto is_field = [&](const Entry& inner) { return find_option(fields, inner.key) != nullptr; };
    if (entry.value->kind == Kind::null || std::ranges::any_of(entry.value->entries, is_field)) return std::nullopt;
    if (is_field(entry) && has_shape(*entry.value, *find_option(fields, entry.key))) {
      return indent_more(entry, "a name of your choice in " + shown(map.key));
    }
    return belongs_further_out(entry, enclosures_);
  }

  /// `tolerated` are keys that may be right, though that cannot be told.
  ValuePointer read_fields(const Entry& entry, const std::vector<Option>& fields,
                           const std::vector<std::string>& tolerated = {}) {
    const YamlNode& node = *entry.value;
    auto value = std::make_shared<Value>(Value{.origin = Origin::written, .file = file_, .position = entry.position});
    std::set<std::string> misspelled;
    for (const Entry& written : node.entries) {
      if (find_option(fields, written.key) != nullptr || std::ranges::count(tolerated, written.key) > 0) continue;
      faults_.add(written.position, unknown_key(written, entry, fields));
      const auto meant = closest(shorten(written.key.substr(0, written.key.find(':')), 64), names_of(fields));
      if (meant) misspelled.insert(*meant);
    }

    enclosures_.push_back({entry.key, fields});
    for (const Option& option : fields) {
      const Description& field = option.description();
      if (enclosures_.size() == 1) section_ = field.name;
      const Entry* written = node.find(field.name);
      if (written == nullptr && field.required && omitted_depth_ == 0 && !misspelled.contains(field.name)) {
        faults_.add(entry.position,
                    fmt::format("{} lacks the key `{}`; add it. {}", owner_name(entry), field.name, field.help));
      }
      const bool is_given = written != nullptr && (written->value->kind != Kind::null || field.required);
      if (written != nullptr && !is_given && field.type == Type::text)
        report_cut_text(*written->value, field.name, faults_);
      value->children.emplace_back(field.name, is_given ? read(*written, field) : omitted(field, entry.position));
    }
    enclosures_.pop_back();
    return value;
  }

  std::string unknown_key(const Entry& entry, const Entry& owner, const std::vector<Option>& fields) const {
    if (auto fault = missing_space(entry.key)) return *fault;
    if (auto fault = belongs_further_out(entry, enclosures_)) return *fault;
    const std::vector<std::string> names = names_of(fields);
    if (auto fault = belongs_further_in(entry, fields)) return *fault;
    if (fields.empty()) return fmt::format("{} has no options; remove {}", owner_name(owner), shown(entry.key));
    return fmt::format("unknown key {}; {}", shown(entry.key), suggestion(entry.key, names));
  }

  ValuePointer read_tagged(const Entry& entry, const Description& description) {
    const Description& tag = description.item();
    const Entry* written = entry.value->find(tag.name);
    std::string name(
        trimmed(written != nullptr ? fill_variables(written->value->text, environment_, file_->variables).text : ""));
    if (name.empty()) name = tag.default_value.value_or("");

    std::vector<Option> fields = description.children;
    std::vector<std::string> tolerated;
    const Description* variant = find_option(description.variants, name);
    if (variant == nullptr) variant = find_option(description.variants, closest(name, tag.choices).value_or(""));
    if (variant != nullptr) {
      std::ranges::copy(variant->children, back_inserter(fields));
    } else {
      for (const Option& any : description.variants) {
        std::ranges::copy(names_of(any.description().children), back_inserter(tolerated));
      }
    }
    return read_fields(entry, fields, tolerated);
  }

  ValuePointer read_named(const Entry& entry, const Description& description) {
    auto value = absent(entry, description);
    const YamlNode& node = *entry.value;
    Entry chosen = empty_entry("", node.position);
    if (node.kind == Kind::scalar) {
      const auto filled = fill(node);
      if (!filled) return value;
      if (find_option(description.variants, filled->text) != nullptr) chosen.key = filled->text;
      if (chosen.key.empty()) chosen.key = node.text;
    } else if (node.entries.empty()) {
      faults_.add(entry.position, wrong_shape(entry, description));
      return value;
    } else {
      chosen = node.entries.front();
    }

    const Description* variant = find_option(description.variants, chosen.key);
    if (variant == nullptr) {
      faults_.add(chosen.position, unknown_variant(chosen, description));
      return value;
    }
    for (std::size_t i = 1; i < node.entries.size(); ++i) {
      faults_.add(node.entries[i].position, second_key(node.entries[i], description, *variant));
    }
    // Options that stand beside the name would be reported as missing too.
    if (node.entries.size() > 1 && chosen.value->kind == Kind::null) return value;
    value->origin = Origin::written;
    value->children.emplace_back(chosen.key, read_variant(chosen, *variant));
    return value;
  }

  std::string unknown_variant(const Entry& entry, const Description& description) const {
    if (auto fault = missing_space(entry.key)) return *fault;
    const std::vector<std::string> names = names_of(description.variants);
    for (const Option& section : enclosures_.front().fields) {
      const Description& other = section.description();
      if (other.type != Type::list || find_option(other.item().variants, entry.key) == nullptr) continue;
      return fmt::format("{} is a {}; list it under `{}`", shown(entry.key), other.item().noun, other.name);
    }
    return fmt::format("unknown {} {}; {}", description.noun, shown(entry.key), suggestion(entry.key, names));
  }

  std::string second_key(const Entry& entry, const Description& description, const Description& variant) const {
    if (find_option(variant.children, entry.key) != nullptr) return indent_more(entry, shown(variant.name));
    return belongs_further_out(entry, enclosures_)
        .value_or(fmt::format("an entry names one {}; give {} a dash of its own, or indent it under {}",
                              description.noun, shown(entry.key.substr(0, entry.key.find(':'))), shown(variant.name)));
  }

  ValuePointer read_variant(const Entry& entry, const Description& variant) {
    if (entry.value->kind != Kind::scalar) return read(entry, variant);
    const auto filled = fill(*entry.value);
    const auto is_on = filled ? parse_boolean(trimmed(filled->text)) : false;
    if (!is_on) faults_.add(entry.position, wrong_shape(entry, variant) + ", or `false` to turn it off");
    return is_on == true ? read(empty_entry(entry.key, entry.position), variant) : absent(entry, variant);
  }

  std::shared_ptr<const ConfigFile> file_;
  const std::function<bool(std::string_view)>& needs_variables_;
  Environment& environment_;
  Faults& faults_;
  ScalarReader scalars_;
  std::vector<Enclosure> enclosures_;
  /// The top-level key being read.
  std::string section_;
  int omitted_depth_ = 0;
};

}  // namespace

std::shared_ptr<const Value> validate(const YamlNode& root, const Description& description, ConfigFile file,
                                      const std::function<bool(std::string_view)>& needs_variables,
                                      Environment& environment, Faults& faults) {
  const Entry whole{"", root.position, std::make_shared<YamlNode>(root)};
  return Validator(root, std::move(file), needs_variables, environment, faults).read(whole, description);
}

}  // namespace confab
