#include "serve/ui_users.hpp"

#include <confab/text.hpp>

#include "program/faults.hpp"
#include "serve/http_error.hpp"

namespace confab::serve {

std::optional<std::string> person_in(const Headers& headers) {
  std::optional<std::string> person;
  for (const auto& [name, value] : headers) {
    if ((name != "x-openwebui-user-id" && name != "x-user-id") || value.empty()) continue;
    if (value != valid_utf8(value)) throw HttpError(400, "invalid_user", "the user's id in a header must be UTF-8");
    if (person && *person != value)
      throw HttpError(400, "invalid_user", "headers name two users; send one X-OpenWebUI-User-Id or X-User-Id");
    person = value;
  }
  return person;
}

std::string user_of_ui(const std::string& name) {
  std::string user = ui_user_prefix + name;
  if (const auto fault = cli::fault_in_id(user)) throw HttpError(400, "invalid_user", "the user's id " + *fault);
  return user;
}

}  // namespace confab::serve
