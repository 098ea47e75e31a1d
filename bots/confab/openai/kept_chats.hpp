#pragma once

#include "bot/responses/request.hpp"
#include "serve/call.hpp"

namespace confab::openai {

/// For `--keep-chats`: settles whether a chat completion may be stored. It follows `name_person`.
void settle_keeping(serve::Call& call, const Json& body, TurnRequest& request);

}  // namespace confab::openai
