#pragma once

#include <re2/re2.h>

#include <confab/text.hpp>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "log/foreign/format.hpp"

/// Reading JSON whose shape nobody promises.
namespace confab::foreign {

/// As `parse_piece`, but half a surrogate pair, as is left where a program has cut a text, becomes U+FFFD.
Json parse_leniently(std::string_view text);

/// Null unless `object` is one, and has that key.
const Json& member(const Json& object, std::string_view key);
/// A string or a whole number; else empty.
std::string text_at(const Json& object, std::string_view key);
/// None unless it is an array.
std::span<const Json> list_at(const Json& object, std::string_view key);

/// Short enough to be a number in anyone's JSON.
std::uint64_t short_digest(std::string_view text);

void add_paragraph(std::string& text, std::string_view paragraph);
/// Puts what `replace` makes of the first group in place of each match. `pattern` must not match nothing.
std::string replace_each(std::string_view text, const RE2& pattern,
                         const std::function<std::string(std::string_view)>& replace);

/// The text that a program took out of a file, as a file of its own. If that is blank, the file is only named.
FileSource text_of_file(std::string name, std::string text);

}  // namespace confab::foreign
