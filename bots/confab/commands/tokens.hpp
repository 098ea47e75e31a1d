#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "program/program.hpp"

namespace confab::cli {

struct TokensArguments {
  std::filesystem::path bot_file;
  std::vector<std::string> words;
  std::optional<std::string> model;
  bool json = false;
};

/// Prints the tokens in a text, and whether the count is exact. Needs no API key and no store.
Task<int> run_tokens(Program& program, TokensArguments arguments);

}  // namespace confab::cli
