#include "config/dot_env.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <confab/error.hpp>
#include <system_error>

#include "base/strings.hpp"
#include "config/source_text.hpp"
#include "config/variables.hpp"
#include "config/yaml_limits.hpp"

namespace confab {
namespace {

class DotEnvReader {
 public:
  DotEnvReader(std::string_view text, const std::filesystem::path& file, Environment& environment)
      : rest_(text), file_(file), environment_(environment) {}

  DotEnv read() && {
    for (int line = 1; !rest_.empty();) {
      const std::string_view from = rest_;
      try {
        take_entry();
      } catch (const Error& error) {
        if (result_.fault.empty()) result_.fault = fmt::format("{}:{}: {}", file_.string(), line, error.what());
        rest_ = from;
        take_line();
      }
      line += static_cast<int>(std::ranges::count(from.substr(0, from.size() - rest_.size()), '\n'));
    }
    return std::move(result_);
  }

 private:
  static Error refusal(const std::string& fault) { return {Errc::invalid_config, fault}; }

  std::string_view take_line() {
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
    return line;
  }

  void take_entry() {
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    const std::size_t equals = line.find('=');
    std::string_view name = trimmed(line.substr(0, equals));
    if (name.starts_with("export ") || name.starts_with("export\t")) name = trimmed(name.substr(6));
    // To Docker, a name alone means the environment's value.
    if (trimmed(line).empty() || name.starts_with('#') ||
        (equals == std::string_view::npos && is_variable_name(name))) {
      take_line();
      return;
    }
    if (equals == std::string_view::npos || name.empty() || name.find_first_of(" \t:") != std::string_view::npos)
      throw refusal("this line is not NAME=value; write it so, or start it with #");
    rest_.remove_prefix(equals + 1);
    const std::string value = take_value();
    hide_if_secret(name, value, environment_);
    result_.values.insert_or_assign(std::string(name), value);
  }

  std::string take_value() {
    const std::size_t start = std::min(rest_.find_first_not_of(" \t"), rest_.size());
    if (!rest_.substr(start).starts_with('"') && !rest_.substr(start).starts_with('\'')) return filled(take_bare());
    rest_.remove_prefix(start);
    const char quote = rest_.front();
    const std::string quoted = take_quoted(quote);
    if (const std::string_view after = trimmed(take_line()); !after.empty() && !after.starts_with('#'))
      throw refusal("text follows the closing quote; put the whole value in one pair of quotes");
    return quote == '"' ? filled(quoted) : quoted;
  }

  std::string_view take_bare() {
    const std::string_view line = take_line();
    const std::string_view value = trimmed(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
    constexpr std::array<std::string_view, 3> curly_quotes{"\u201C", "\u2018", "\u201E"};
    if (std::ranges::any_of(curly_quotes, [value](std::string_view quote) { return value.starts_with(quote); }))
      throw refusal("the value is in curly quotes, as word processors make them; type straight ones, or none");
    return value;
  }

  std::string take_quoted(char quote) {
    constexpr std::string_view escaped = R"(nrt"\)";
    constexpr std::string_view meant = "\n\r\t\"\\";
    std::string value;
    std::size_t at = 1;
    for (; at < rest_.size() && rest_[at] != quote; ++at) {
      const bool may_escape = quote == '"' && rest_[at] == '\\' && at + 1 < rest_.size();
      const std::size_t escape = may_escape ? escaped.find(rest_[at + 1]) : std::string_view::npos;
      value += escape == std::string_view::npos ? rest_[at] : meant[escape];
      if (escape != std::string_view::npos) ++at;
    }
    if (at == rest_.size()) throw refusal("the quote is never closed; close it");
    rest_.remove_prefix(at + 1);
    return value;
  }

  std::string filled(std::string_view written) {
    FilledText value = fill_variables(written, environment_, result_);
    expanded_bytes_ += value.text.size();
    if (expanded_bytes_ > limits::yaml_expanded_bytes) {
      result_.values.clear();
      throw refusal(fmt::format("its values come to more than {} MiB", limits::yaml_expanded_bytes / limits::mib));
    }
    if (value.malformed || !value.unset.empty())
      throw refusal("`${` starts no variable that is set; set it above, or put the value in single quotes");
    return std::move(value.text);
  }

  std::string_view rest_;
  const std::filesystem::path& file_;
  Environment& environment_;
  DotEnv result_;
  std::size_t expanded_bytes_ = 0;
};

}  // namespace

DotEnv parse_dot_env(std::string_view text, const std::filesystem::path& file, Environment& environment) {
  try {
    const std::string plain = plain_text_of(std::string(text), file);
    return DotEnvReader(plain, file, environment).read();
  } catch (const Error& error) {
    return {.fault = error.what()};
  }
}

DotEnv read_dot_env(const std::filesystem::path& bot_file, Environment& environment) {
  const std::filesystem::path file = bot_file.parent_path() / ".env";
  // Python's virtual environments often have this name.
  if (std::error_code missing; !is_regular_file(file, missing)) return {};
  try {
    return parse_dot_env(read_config_file(file), file, environment);
  } catch (const Error& error) {
    return {.fault = error.what()};
  }
}

}  // namespace confab
