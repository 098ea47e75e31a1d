#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "program/program.hpp"

namespace confab::cli {

struct ReplayArguments {
  std::filesystem::path bot_file;
  std::filesystem::path other_file;
  std::optional<std::string> user;
  std::optional<std::string> conversation;
  /// Each an age or a date, as it was typed.
  std::optional<std::string> since;
  std::optional<std::string> until;
  std::optional<std::uint64_t> summary_tokens;
  bool json = false;
  std::optional<std::filesystem::path> page;

  std::optional<std::uint64_t> live;
  std::optional<std::string> judge;
  std::optional<double> max_cost;
  std::optional<std::uint64_t> max_tokens;
  bool yes = false;
};

/// The moment that an age such as `30d` or a date stands for. Throws `invalid_input`, naming `option`.
Time moment_in(const std::string& option, const std::string& given, Time now);

Task<int> run_replay(Program& program, ReplayArguments arguments);

}  // namespace confab::cli
