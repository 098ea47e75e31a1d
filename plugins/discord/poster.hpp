#pragma once

#include <string>

#include "api.hpp"
#include "post_log.hpp"

namespace confab::discord {

/// Posts each key's message once, and edits it after that. Its nonce covers a post that the history does not show yet.
class Poster {
 public:
  Poster(Api& api, PostLog& log) : api_(api), log_(log) {}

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
  PostLog& log_;
};

}  // namespace confab::discord
