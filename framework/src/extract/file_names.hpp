#pragma once

#include <string>
#include <string_view>

namespace confab {

/// The last part of a path, on one line and in up to 200 bytes, without the characters that could make it read as
/// another. It is never empty, and a long one keeps its extension.
std::string plain_file_name(std::string_view given);

}  // namespace confab
