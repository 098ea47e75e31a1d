#pragma once

#include <optional>
#include <string_view>

namespace confab::schema {

bool is_checked_format(std::string_view format);
/// An example of `format`, if that is one of the common kinds and `text` does not have its shape.
std::optional<std::string_view> example_unless_in_format(std::string_view format, std::string_view text);

}  // namespace confab::schema
