#pragma once

#include <confab/options.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace confab {

struct Option::Description {
  /// How an object is written.
  enum class Form : std::uint8_t {
    /// A mapping of its fields.
    fields,
    /// The same, but the first field names one of `variants`, whose fields stand beside the others.
    tagged,
    /// The name of one of `variants`: alone, with a mapping of that variant's fields, or with `true` or `false`.
    named,
    /// A mapping of its fields, or the first one's value alone.
    abridged,
  };

  /// The first of `fields` must be a choice among the names of `variants`.
  static Option tagged(std::string name, std::string help, std::vector<Option> fields, std::vector<Option> variants);
  /// `noun` is what messages call a variant.
  static Option named(std::string name, std::string help, std::string noun, std::vector<Option> variants);
  static Option abridged(std::string name, std::string help, std::vector<Option> fields);

  /// A mapping as for `json`, or else a path. The value has the type of what was written.
  static Option json_or_path(std::string name, std::string help);

  /// A model's name, or else `word`.
  static Option model_or(std::string word, std::string name, std::string help);

  Type type = Type::text;
  std::string name;
  std::string help;
  bool required = false;
  std::optional<std::string> default_value;
  std::optional<std::pair<double, double>> range;
  /// A choice's values, a URL's schemes, or the words that may stand for a model.
  std::vector<std::string> choices;
  /// An object's fields, or the one item of a list or map.
  std::vector<Option> children;
  Check check;
  bool may_be_path = false;

  Form form = Form::fields;
  /// Objects.
  std::vector<Option> variants;
  std::string noun;

  [[nodiscard]] const Description& item() const { return children.front().description(); }
};

using Description = Option::Description;

/// Null if there is none.
const Description* find_option(const std::vector<Option>& options, std::string_view name);
std::vector<std::string> names_of(const std::vector<Option>& options);

}  // namespace confab
