#include "config/variables.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <confab/text.hpp>

#include "base/strings.hpp"
#include "config/dot_env.hpp"
#include "config/yaml_limits.hpp"

namespace confab {
namespace {

/// The brace that closes the `${` with which `text` starts.
std::size_t closing_brace(std::string_view text) {
  std::size_t depth = 0;
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text[i] == '{' && ++depth > limits::yaml_depth) break;
    if (text[i] == '}' && --depth == 0) return i;
  }
  return std::string_view::npos;
}

void fill(std::string_view rest, Environment& environment, const DotEnv& file, FilledText& filled) {
  for (std::size_t start = 0; (start = rest.find("${")) != std::string_view::npos;) {
    if (start > 0 && rest[start - 1] == '$') {
      filled.text.append(rest.substr(0, start)) += '{';
      rest.remove_prefix(start + 2);
      continue;
    }
    filled.text += rest.substr(0, start);
    rest.remove_prefix(start);
    const std::size_t end = closing_brace(rest);
    const std::string_view inside = end == std::string_view::npos ? "" : rest.substr(2, end - 2);
    const std::size_t separator = inside.find(":-");
    const std::string_view name = inside.substr(0, separator);
    if (!is_variable_name(name)) {
      filled.malformed = true;
      return;
    }
    rest.remove_prefix(end + 1);

    std::optional<std::string> value = environment.variable(name);
    filled.looked_in_file = filled.looked_in_file || !value;
    if (const auto found = file.values.find(name); !value && found != file.values.end()) value = found->second;
    if (separator != std::string_view::npos && value.value_or("").empty()) {
      if (filled.defaulted.empty()) {
        filled.defaulted = name;
        filled.default_start = filled.text.size();
      }
      fill(inside.substr(separator + 2), environment, file, filled);
    } else if (!value) {
      filled.unset.emplace_back(name);
    } else {
      filled.text += filled.inserted.emplace_back(valid_utf8(*value));
      // Lines of a `.env` that repeat one another could otherwise fill the memory.
      if (filled.text.size() > limits::yaml_expanded_bytes) {
        filled.malformed = true;
        return;
      }
      if (hide_if_secret(name, filled.inserted.back(), environment)) filled.holds_secret = true;
    }
  }
  filled.text += rest;
}

}  // namespace

/// Looks at the ends of words, so that `PGPASSWORD` counts and `MAX_TOKENS` does not.
bool suggests_secret(std::string_view name) {
  constexpr std::array endings{"KEY_",      "KEYS_",   "TOKEN_", "SECRET_",     "SECRETS_",
                               "PASSWORD_", "PASSWD_", "PASS_",  "PASSPHRASE_", "CREDENTIALS_"};
  const std::string words = boost::algorithm::to_upper_copy(std::string(name)) + '_';
  return std::ranges::any_of(endings, [&](const char* ending) { return words.find(ending) != std::string_view::npos; });
}

bool is_variable_name(std::string_view name) {
  return is_plain_name(name, name.size()) && name.find('-') == std::string_view::npos &&
         (name.front() < '0' || name.front() > '9');
}

bool hide_if_secret(std::string_view name, std::string_view value, Environment& environment) {
  if (!suggests_secret(name) || is_blank(value)) return false;
  environment.hide(trimmed(value));
  return true;
}

FilledText fill_variables(std::string_view written, Environment& environment, const DotEnv& file) {
  FilledText filled;
  fill(written, environment, file, filled);
  return filled;
}

}  // namespace confab
