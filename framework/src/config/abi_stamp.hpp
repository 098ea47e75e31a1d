#pragma once

#include <filesystem>

namespace confab {

/// Throws `invalid_config` unless `file` is a whole library that `CONFAB_PLUGIN` stamped with this program's ABI. Only
/// reads the file. The message completes "cannot load FILE: ".
void check_abi_stamp(const std::filesystem::path& file);

}  // namespace confab
