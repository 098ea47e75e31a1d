#pragma once

#include <filesystem>

#include "program/program.hpp"

namespace confab::cli {

struct ResumeArguments {
  std::filesystem::path bot_file;
};

/// Finishes every open turn, writing an outcome line for each.
Task<int> run_resume(Program& program, ResumeArguments arguments);

}  // namespace confab::cli
