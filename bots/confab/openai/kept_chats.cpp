#include "openai/kept_chats.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "serve/api_keys.hpp"

namespace confab::openai {
namespace {

/// A UI that has a reply continued, or summarized, sends what comes of it with the next message.
bool ends_with_reply(const Json& messages) {
  const auto last = std::find_if(messages.rbegin(), messages.rend(), [](const Json& message) {
    return message.at("role") != "system" && message.at("role") != "developer";
  });
  return last != messages.rend() && last->at("role") == "assistant";
}

}  // namespace

void settle_keeping(serve::Call& call, const Json& body, TurnRequest& request) {
  const auto store = body.find("store");
  if (store != body.end() && !store->is_null() && !store->is_boolean())
    throw bad_param("store", "must be true or false");
  request.is_stored = (store == body.end() || *store != false) && !ends_with_reply(body.at("messages"));
  if (call.caller().user == serve::ApiKeys::anyone) request.make_impersonal();
}

}  // namespace confab::openai
