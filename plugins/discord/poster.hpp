#pragma once

#include <string>

#include "api.hpp"

namespace confab::discord {

/// Posts each key's message once, as long as Discord remembers its nonce, and edits it after that.
class Poster {
 public:
  explicit Poster(Api& api) : api_(api) {}

  /// Returns the id of the message that now has this content.
  Task<std::string> put(const Outgoing& message, Duration may_wait);
  Task<> put_file(const Outgoing& message, const Attachment& file);
  Task<> remove(std::string room, std::string id);
  Task<> remove_buttons(std::string room, std::string id);

 private:
  Task<ApiResponse> post(const Outgoing& message, Json body, int round, Duration may_wait,
                         const Attachment* file = nullptr);
  /// False if Discord refuses, as when the message has been deleted.
  Task<bool> edit(std::string room, std::string id, Json body, Duration may_wait);

  Api& api_;
};

}  // namespace confab::discord
