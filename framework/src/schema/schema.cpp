#include "schema/schema.hpp"

namespace confab {

std::optional<std::string> schema_fault(const Json&, const Json&) { return std::nullopt; }

}  // namespace confab
