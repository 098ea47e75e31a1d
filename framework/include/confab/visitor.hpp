#pragma once

#include <string_view>

namespace confab {

/// Begins the id of each visitor of a web site, and nothing under `users`.
constexpr std::string_view visitor_prefix = "web-visitor:";

/// Ask it of a conversation's owner, and the answer holds whoever takes a turn further, after a restart too.
inline bool is_visitor(std::string_view user) { return user.starts_with(visitor_prefix); }

}  // namespace confab
