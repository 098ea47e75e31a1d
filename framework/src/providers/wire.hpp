#pragma once

#include <confab/message.hpp>
#include <confab/text.hpp>
#include <string>

/// What the providers' encoders and decoders share.
namespace confab {

/// The call's arguments if they are a JSON object, else `{}`: services refuse a history in which they do not parse.
std::string object_arguments(const ToolCall& call);
/// Its `url`, or its data as a `data:` URL.
std::string image_url(const Image& image);
/// The message's text and notes, joined by blank lines.
std::string text_with_notes(const Message& message);
/// Removes `tool_choice` and `parallel_tool_calls` from `fields`, and gives them as a JSON object. OpenAI refuses them
/// in a request without tools, such as one for a summary.
std::string take_tool_fields(Json& fields);

/// Adds `more` to `total`, the size of a reply so far. Throws `too_large` past the limit.
void count_reply_bytes(std::size_t& total, std::size_t more);

}  // namespace confab
