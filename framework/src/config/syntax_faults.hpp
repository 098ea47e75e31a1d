#pragma once

#include <string_view>

#include "config/faults.hpp"
#include "config/source_text.hpp"

namespace confab {

/// Turns yaml-cpp's `complaint` at `position` into the likely cause and its fix. `reached` is the last value that it
/// understood. Of the file's text only keys are quoted, since a value may be a secret.
void report_syntax_fault(const SourceText& source, std::string_view complaint, Position position, Position reached,
                         Faults& faults);

}  // namespace confab
