#pragma once

#include <re2/re2.h>

#include <memory>
#include <string_view>

namespace confab::schema {

/// A schema's ECMAScript pattern. Null for one that RE2 cannot run, such as one that looks ahead.
std::unique_ptr<const RE2> compile_pattern(std::string_view pattern);

}  // namespace confab::schema
