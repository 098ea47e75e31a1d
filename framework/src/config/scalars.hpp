#pragma once

#include <confab/environment.hpp>
#include <confab/text.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/description.hpp"
#include "config/value.hpp"
#include "config/variables.hpp"

namespace confab {

/// Also reads `yes`, `no`, `on` and `off`, in any case.
std::optional<bool> parse_boolean(std::string_view text);

/// An unquoted scalar with the type that YAML 1.2 gives it. Returns nothing for a number that JSON cannot hold.
std::optional<Json> typed_json(const std::string& text);

/// What a value must be to pass `description`, as in "a whole number from 1 to 10".
std::string expectation(const Description& description);

/// Gives scalars the types of their descriptions.
class ScalarReader {
 public:
  ScalarReader(Environment& environment, std::vector<std::string> model_names)
      : environment_(environment), model_names_(std::move(model_names)) {}

  /// Sets the scalar and identity of `value`, and hides its secrets. Returns the fault and its fix, if there is one.
  /// `written` is the text before its variables were filled in, and `key` is what the message calls the value.
  std::optional<std::string> read(const Description& description, std::string_view key, const std::string& written,
                                  const FilledText& filled, Value& value) const;

 private:
  bool convert(const Description& description, const std::string& text, Value& value) const;
  bool convert_url(const Description& description, const std::string& text, Value& value) const;

  Environment& environment_;
  std::vector<std::string> model_names_;
};

}  // namespace confab
