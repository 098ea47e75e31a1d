#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "program/program.hpp"

namespace confab::cli {

struct AskArguments {
  std::filesystem::path bot_file;
  Address address;
  std::optional<std::string> id;
  bool json = false;
  /// Joined by spaces. A lone `-` stands for stdin.
  std::vector<std::string> words;
};

/// Runs one turn.
Task<int> run_ask(Program& program, AskArguments arguments);

}  // namespace confab::cli
