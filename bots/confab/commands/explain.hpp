#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "program/program.hpp"

/// The commands that say what happened and what it cost. They need no API key, and work while the bot runs.
namespace confab::cli {

struct ExplainArguments {
  std::filesystem::path bot_file;
  Address address;
  std::optional<std::uint64_t> turn;
  bool json = false;
};

Task<int> run_explain(Program& program, ExplainArguments arguments);

struct UsageArguments {
  std::filesystem::path bot_file;
  std::optional<std::string> user;
  bool json = false;
};

Task<int> run_usage(Program& program, UsageArguments arguments);

}  // namespace confab::cli
