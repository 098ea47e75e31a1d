#pragma once

#include <filesystem>
#include <string>

#include "program/program.hpp"

namespace confab::cli {

struct PluginNewArguments {
  /// Its last part names the plugin.
  std::filesystem::path folder;
};

/// `given` without a final slash. Throws `invalid_input` unless its last part can name a plugin.
std::filesystem::path checked_plugin_folder(const std::string& given);

Task<int> run_plugin_new(Program& program, PluginNewArguments arguments);

}  // namespace confab::cli
