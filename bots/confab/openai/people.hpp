#pragma once

#include "bot/responses/request.hpp"
#include "serve/call.hpp"

namespace confab::openai {

/// Settles whom a request is from, by its fields and headers. Behind a service key that names no user, each person is a
/// user of the bot's. Behind another they are that user's end users, who get neither their memory nor their logins.
void name_person(serve::Call& call, TurnRequest& request);

}  // namespace confab::openai
