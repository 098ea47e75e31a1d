#pragma once

#include <confab/text.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace confab {

bool is_ascii(std::string_view text);
/// Without ASCII white space at either end.
std::string_view trimmed(std::string_view text);
inline bool is_blank(std::string_view text) { return trimmed(text).empty(); }
/// Removes the first character of `text`, which must not be empty. Bytes that are no UTF-8 come as U+FFFD.
char32_t take_character(std::string_view& text);
/// The first `digits` hexadecimal digits of the SHA-256 of `bytes`; at most 64.
std::string digest(std::string_view bytes, std::size_t digits);
/// The start of `text`, of at most `max_bytes`, followed by "…" if there is more.
std::string abbreviated(std::string_view text, std::size_t max_bytes);
/// The candidate that `word` is probably a slip for.
std::optional<std::string> closest(std::string_view word, const std::vector<std::string>& candidates);
/// Throws `invalid_input` unless `id` is 1 to 512 bytes of UTF-8. `what` names it, as in "conversation id".
void check_id(std::string_view what, std::string_view id);

}  // namespace confab
