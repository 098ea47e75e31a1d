#pragma once

#include <cstddef>
#include <filesystem>

#include "program/program.hpp"

namespace confab::cli {

struct BatchArguments {
  std::filesystem::path bot_file;
  /// The most conversations that run at once.
  std::size_t jobs = 64;
};

/// Runs a turn for each JSON line of stdin, writing an outcome line as each ends.
Task<int> run_batch(Program& program, BatchArguments arguments);

}  // namespace confab::cli
