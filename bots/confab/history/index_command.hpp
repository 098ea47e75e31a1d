#pragma once

#include <filesystem>

#include "program/program.hpp"

namespace confab::cli {

struct IndexArguments {
  std::filesystem::path bot_file;
  bool json = false;
};

/// Builds now what a bot would build in the background: the index of words, and the vectors.
Task<int> run_index(Program& program, IndexArguments arguments);

}  // namespace confab::cli
