#pragma once

#include <confab/model.hpp>
#include <string>

namespace confab {

/// `fields`, a compact JSON object, with a request's overrides. A limit on output that `fields` has is only ever
/// lowered; if it has none, the override is written as `limit_name`.
std::string with_sampling(const std::string& fields, const Sampling& sampling, const char* limit_name);

}  // namespace confab
