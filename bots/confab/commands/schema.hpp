#pragma once

#include <optional>
#include <string>

#include "program/program.hpp"

namespace confab::cli {

struct SchemaArguments {
  std::optional<std::string> bot_file;
  bool markdown = false;
};

Task<int> run_schema(Program& program, SchemaArguments arguments);

}  // namespace confab::cli
