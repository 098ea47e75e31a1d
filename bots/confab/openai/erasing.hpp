#pragma once

#include "openai/response.hpp"
#include "serve/call.hpp"

/// Each of these also erases the copies in the chains that were forked from there, and those that providers keep.
/// It waits for a turn that is running in the conversation, and closes a parked turn that it touches.
namespace confab::openai {

/// Its input and its output.
Task<> erase_response(serve::Call& call, const Response& response);
Task<> erase_item(serve::Call& call, Scope conversation, Item item);
Task<> erase_conversation(serve::Call& call, Scope conversation);

}  // namespace confab::openai
