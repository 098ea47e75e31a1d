#pragma once

#include <confab/channel.hpp>
#include <string>
#include <string_view>

#include "common/json_api.hpp"

/// What the bot says, as rich text: in it, no character is markup or a mention.
namespace confab::slack {

/// The first block holds the text, and the second any buttons.
Json write_blocks(const Outgoing& message);
bool fits_in_message(const StyledText& content);
/// The key of the `Outgoing` that one of the bot's messages was written from.
std::string key_of(const Json& message);

/// The start of `text`, escaped, for a field of that name. Beside blocks, only notifications show it.
std::string write_text(std::string_view text);

}  // namespace confab::slack
