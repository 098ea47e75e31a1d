#pragma once

#include <confab/text.hpp>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace confab::http_tool {

/// Text from the bot's file, with places such as `{id}` for a call's values. Other braces are text.
class Pattern {
 public:
  /// Makes a value safe for its place, or throws.
  using Escape = std::function<std::string(const std::string& name, std::string value)>;

  explicit Pattern(std::string_view written);

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// What stands around the places: one more than there are names.
  [[nodiscard]] const std::vector<std::string>& fixed() const { return fixed_; }
  /// Whether it is one place and nothing else.
  [[nodiscard]] bool is_one_place() const;

  /// Nothing if a value that it names is missing or null. A value is never searched for more places.
  [[nodiscard]] std::optional<std::string> fill(const Json& values, const Escape& escape) const;

 private:
  std::vector<std::string> fixed_{""};
  std::vector<std::string> names_;
};

/// A string as it is, and anything else as JSON.
std::string as_text(const Json& value);

}  // namespace confab::http_tool
