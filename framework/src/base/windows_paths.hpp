#pragma once

#include <string>
#include <string_view>

/// Markdown takes a backslash before punctuation for an escape, which would make `C:\kim\.config` read `C:\kim.config`.
namespace confab {

/// Puts a letter of no alphabet in place of each backslash and wildcard of a path, in code too.
std::string shield_windows_paths(std::string_view markdown);
/// Undoes that, in any text that a parser gives back. Null is empty.
std::string unshielded(const char* text);

}  // namespace confab
