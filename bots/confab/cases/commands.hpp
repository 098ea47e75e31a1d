#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "program/program.hpp"

namespace confab::cases {

struct TestArguments {
  std::filesystem::path bot_file;
  std::filesystem::path cases_file;
  /// Of the cases to run, with `*` for any text; none for all.
  std::vector<std::string> names;
  bool record = false;
  bool live = false;
  bool offline = false;
  std::optional<std::filesystem::path> junit_file;
};
Task<int> run_test(cli::Program& program, TestArguments arguments);

struct CaseArguments {
  std::filesystem::path bot_file;
  std::filesystem::path cases_file;
  Address address;
  /// By default, the conversation's id.
  std::optional<std::string> name;
  std::optional<std::uint64_t> last_turns;
  bool offline = false;
};
Task<int> run_case(cli::Program& program, CaseArguments arguments);

}  // namespace confab::cases
