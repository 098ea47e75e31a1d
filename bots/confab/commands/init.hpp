#pragma once

#include <filesystem>

#include "program/program.hpp"

namespace confab::cli {

struct InitArguments {
  std::filesystem::path file = "bot.yaml";
  /// Writes no file, and prints the choice for scripts/run: `openai`, `openrouter`, `ollama MODEL` or `local`.
  bool dry_run = false;
};

/// Writes a first bot for the model that is nearest to hand.
Task<int> run_init(Program& program, InitArguments arguments);

}  // namespace confab::cli
