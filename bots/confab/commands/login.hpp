#pragma once

#include <filesystem>
#include <string>

#include "program/program.hpp"

namespace confab::cli {

struct LoginArguments {
  std::filesystem::path bot_file;
  std::string server;
  std::string user = "local";
};

/// Neither opens the store, so both work while the bot is served.
Task<int> run_login(Program& program, LoginArguments arguments);
Task<int> run_logout(Program& program, LoginArguments arguments);

}  // namespace confab::cli
