#pragma once

#include <filesystem>

#include "program/program.hpp"

namespace confab::cli {

struct ServeArguments {
  std::filesystem::path bot_file;
};

/// Finishes the bot's open turns, and runs its channels until a signal comes.
Task<int> run_serve(Program& program, ServeArguments arguments);

}  // namespace confab::cli
