#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace confab {

/// Without ASCII white space at either end.
std::string_view trimmed(std::string_view text);
inline bool is_blank(std::string_view text) { return trimmed(text).empty(); }
/// Whether `text` is 1 to `max_size` of `A-Za-z0-9_-`, as providers want tool names and call ids.
bool is_plain_name(std::string_view text, std::size_t max_size);
/// The first `digits` hexadecimal digits of the SHA-256 of `bytes`; at most 64.
std::string digest(std::string_view bytes, std::size_t digits);
std::string base64(std::string_view bytes);
/// The candidate that `word` is probably a slip for.
std::optional<std::string> closest(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace confab
