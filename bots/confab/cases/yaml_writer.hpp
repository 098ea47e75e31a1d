#pragma once

#include <confab/text.hpp>
#include <filesystem>
#include <string>

namespace confab::cases {

/// `yaml`, which is the content of a file of cases or empty, with one more at the end of its `cases`. The rest stays
/// as it was typed. Throws `invalid_config` if the name is taken, or the file is not laid out line by line.
std::string with_case_added(std::string yaml, const std::filesystem::path& file, const std::string& name,
                            const Json& content);

}  // namespace confab::cases
