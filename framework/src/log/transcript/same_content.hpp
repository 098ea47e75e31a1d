#pragma once

#include <confab/message.hpp>
#include <vector>

namespace confab {

/// Whether two messages are the same as their sender sees them. Files count by their bytes, whether they are stored
/// or not, and what was transcribed of them does not count.
bool is_same_content(const std::vector<Part>& stored, const std::vector<Part>& given);

/// Of its bytes, whether they are given or stored. Empty for a part that has none.
std::string digest_of_part(const Part& part);

}  // namespace confab
