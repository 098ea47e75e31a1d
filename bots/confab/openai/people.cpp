#include "openai/people.hpp"

#include <optional>
#include <string>

#include "serve/api_keys.hpp"
#include "serve/ui_users.hpp"

namespace confab::openai {

void name_person(serve::Call& call, TurnRequest& request) {
  std::string& end_user = request.settings.end_user;
  if (call.caller().user == serve::ApiKeys::anyone && !end_user.empty())
    call.act_for(serve::user_of_ui(end_user.substr(0, end_user.find('\n'))));
  if (call.caller().user == serve::ui_user_prefix + end_user) end_user.clear();
  const std::optional<std::string> named = serve::person_in(call.headers());
  if (named && *named != end_user && call.caller().user != serve::ui_user_prefix + *named)
    end_user += (end_user.empty() ? "" : "\n") + *named;
}

}  // namespace confab::openai
