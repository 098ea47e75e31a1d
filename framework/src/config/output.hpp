#pragma once

#include <confab/model.hpp>
#include <confab/options.hpp>
#include <filesystem>
#include <optional>

#include "config/faults.hpp"

namespace confab {

Option describe_output();

/// `output` is the value of that key. Nothing if it is absent, or adds a fault.
std::optional<OutputFormat> read_output(const Options::Value& output, Faults& faults);

/// Throws `invalid_config`, with the file's name, unless it has a JSON Schema that replies can be checked against.
OutputFormat read_schema_file(const std::filesystem::path& file);

}  // namespace confab
