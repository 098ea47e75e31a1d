#include "openai/kept_chats.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "serve/api_keys.hpp"
#include "serve/ui_users.hpp"

namespace confab::openai {
namespace {

/// A UI that has a reply continued, or summarized, sends what comes of it with the next message.
bool ends_with_reply(const Json& messages) {
  const auto last = std::find_if(messages.rbegin(), messages.rend(), [](const Json& message) {
    return message.at("role") != "system" && message.at("role") != "developer";
  });
  return last != messages.rend() && last->at("role") == "assistant";
}

/// Behind a service key, each person is a user of the bot's. Behind another they are that user's end users.
void name_person(serve::Call& call, TurnRequest& request) {
  std::string& end_user = request.settings.end_user;
  if (call.caller().user == serve::ApiKeys::anyone && !end_user.empty())
    call.act_for(serve::user_of_ui(end_user.substr(0, end_user.find('\n'))));
  if (call.caller().user == serve::ui_user_prefix + end_user) end_user.clear();
  const std::optional<std::string> named = serve::person_in(call.headers());
  if (named && *named != end_user && call.caller().user != serve::ui_user_prefix + *named)
    end_user += (end_user.empty() ? "" : "\n") + *named;
}

}  // namespace

void settle_keeping(serve::Call& call, const Json& body, TurnRequest& request) {
  const auto store = body.find("store");
  if (store != body.end() && !store->is_null() && !store->is_boolean())
    throw bad_param("store", "must be true or false");
  request.is_stored = (store == body.end() || *store != false) && !ends_with_reply(body.at("messages"));
  name_person(call, request);
  if (call.caller().user == serve::ApiKeys::anyone) request.make_impersonal();
}

}  // namespace confab::openai
