#pragma once

#include "log/foreign/format.hpp"
#include "log/history/json_scanner.hpp"

namespace confab::foreign {

/// Tells a file's format by the keys of its first object, and passes nothing but white space. Null for what
/// `import_history` reads, or can best name the fault of. Throws `invalid_input` for any other shape.
Task<const Format*> recognize(JsonScanner& scanner);

}  // namespace confab::foreign
