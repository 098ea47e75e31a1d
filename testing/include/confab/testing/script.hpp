#pragma once

#include <confab/error.hpp>
#include <confab/provider.hpp>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace confab::testing {

/// What a scripted model does with one call.
using Script = std::function<Task<Reply>(ModelCall&)>;

/// Streams `text` and replies with it.
Script says(std::string text, Usage usage = {});
/// Calls one tool. `arguments` is JSON.
Script calls_tool(std::string name, std::string arguments = "{}");
/// Calls several tools at once, without arguments. Each pair is a call's id and its tool.
Script calls(std::vector<std::pair<std::string, std::string>> tools);
/// A code that is retryable, such as `unavailable`, makes the bot try again with the next script.
Script fails(Errc code, std::string streamed_first = "");

using Texts = std::vector<std::string>;

/// As in "user:hi|note It is noon.", "assistant:call c1 pay" and "tool:c1=done".
std::string describe(const Message& message);
Texts describe(const std::vector<Message>& messages);

}  // namespace confab::testing
