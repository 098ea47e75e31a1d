#pragma once

#include <confab/environment.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace confab {

struct DotEnv;

struct FilledText {
  std::string text;
  /// The values that variables gave it.
  std::vector<std::string> inserted;
  /// Whether the name of one of those variables suggests a secret.
  bool holds_secret = false;
  /// The variables that it needs and that are not set.
  std::vector<std::string> unset;
  /// It names a variable that the environment lacks.
  bool looked_in_file = false;
  /// It has a `${` that starts no variable.
  bool malformed = false;
  /// The first variable whose default it took, and where in `text` that begins.
  std::string defaulted;
  std::size_t default_start = 0;
};

/// Replaces `${VAR}`, `${VAR:-default}` and `$${`. What a variable holds is never searched for more of them.
/// Tells `environment` to hide the value of each variable whose name suggests a secret.
FilledText fill_variables(std::string_view written, Environment& environment, const DotEnv& file);

bool is_variable_name(std::string_view name);
bool suggests_secret(std::string_view name);
/// Returns whether `name` suggests a secret, and `value` is one to hide.
bool hide_if_secret(std::string_view name, std::string_view value, Environment& environment);

}  // namespace confab
