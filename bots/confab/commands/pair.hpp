#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "program/program.hpp"

namespace confab::cli {

struct PairArguments {
  std::filesystem::path bot_file;
  std::optional<std::string> code_or_id;
  std::optional<std::string> revoked;
};

/// Admits someone to the bot's channels, takes that back, or lists them. It needs the store alone.
Task<int> run_pair(Program& program, PairArguments arguments);

}  // namespace confab::cli
