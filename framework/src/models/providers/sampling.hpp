#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace confab {

/// `fields`, a compact JSON object, as one request has them. `changes` is empty, or a JSON merge patch that merges
/// two levels deep. A limit on output that `fields` has is only ever lowered to `max_output`; if it has none, that is
/// written as `limit_name`.
std::string changed_fields(const std::string& fields, std::string_view changes,
                           std::optional<std::int64_t> max_output = {}, const char* limit_name = "");

}  // namespace confab
