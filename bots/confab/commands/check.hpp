#pragma once

#include <filesystem>

#include "program/program.hpp"

namespace confab::cli {

struct CheckArguments {
  std::filesystem::path bot_file;
};

/// Validates a bot and describes it. Calls no model and creates nothing.
Task<int> run_check(Program& program, CheckArguments arguments);

}  // namespace confab::cli
