#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "program/program.hpp"

namespace confab::cli {

struct Invocation {
  /// Returns the exit code. Empty if the command line has been answered already, with help or an error.
  std::function<Task<int>(Program&)> run;
  /// For when there is nothing to run.
  int exit_code = exit_done;
  bool verbose = false;
  std::vector<std::filesystem::path> bot_files;
};

/// `arguments` are those after the program's name.
Invocation parse_command_line(std::vector<std::string> arguments);

}  // namespace confab::cli
