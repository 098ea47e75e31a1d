#pragma once

#include "bot/responses/request.hpp"
#include "serve/call.hpp"

namespace confab::openai {

/// For `--keep-chats`: settles whose chat completion this is, and whether it may be stored.
void settle_keeping(serve::Call& call, const Json& body, TurnRequest& request);

}  // namespace confab::openai
