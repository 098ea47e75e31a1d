#pragma once

#include <confab/channel.hpp>
#include <string>

namespace confab::discord {

/// In UTF-16 units, markup included. Discord counts code points, of which there are no more.
constexpr std::size_t max_content_length = 2000;

/// In Discord's Markdown, with all that it would take for markup escaped.
std::string write_markup(const StyledText& content);
bool fits_in_message(const StyledText& content);

}  // namespace confab::discord
