#pragma once

#include <confab/message.hpp>
#include <string>

/// What the providers' encoders and decoders share.
namespace confab {

/// The call's arguments if they are a JSON object, else `{}`: services refuse a history in which they do not parse.
std::string object_arguments(const ToolCall& call);
/// Its `url`, or its data as a `data:` URL.
std::string image_url(const Image& image);
/// The message's text and notes, joined by blank lines.
std::string text_with_notes(const Message& message);
/// Adds `more` to `total`, the size of a reply so far. Throws `too_large` past the limit.
void count_reply_bytes(std::size_t& total, std::size_t more);

}  // namespace confab
