#pragma once

#include <confab/environment.hpp>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace confab {

/// The `.env` beside a bot's file. It serves that file alone, so bots in one process do not see each other's.
struct DotEnv {
  std::map<std::string, std::string, std::less<>> values;
  /// The first thing in it that could not be read, with its place and fix but without its text; or empty.
  std::string fault;
};

/// Empty if there is none. Tells `environment` to hide each value whose name suggests a secret, used or not, since a
/// tool may read the file.
DotEnv read_dot_env(const std::filesystem::path& bot_file, Environment& environment);
/// As `read_dot_env`, for the content of `file`.
DotEnv parse_dot_env(std::string_view text, const std::filesystem::path& file, Environment& environment);

}  // namespace confab
