#pragma once

#include <filesystem>
#include <string>

#include "program/program.hpp"

namespace confab::cli {

struct DecisionArguments {
  std::filesystem::path bot_file;
  Address address;
  bool approves = false;
  /// The beginning of a call's key; empty for every call that waits.
  std::string key;
  std::string decider = "local";
  bool json = false;
};

/// Approves or denies the calls of a parked turn, and takes the turn further.
Task<int> run_decision(Program& program, DecisionArguments arguments);

}  // namespace confab::cli
