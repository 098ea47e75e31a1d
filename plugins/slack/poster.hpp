#pragma once

#include <deque>
#include <map>
#include <string>

#include "api.hpp"

namespace confab::slack {

/// Posts each key's message once, and edits it after that.
///
/// Slack takes no key, so the key is in the message. A chat's latest messages are read before the first post to it, and
/// again after a post whose outcome was lost.
class Poster {
 public:
  Poster(Clock& clock, Api& api) : clock_(clock), api_(api) {}

  /// Returns the `ts` of the message that now has this content.
  Task<std::string> put(const Outgoing& message, Duration may_wait);
  Task<std::string> put_draft(const Outgoing& message);
  Task<> put_file(const Outgoing& message, const Attachment& file);
  Task<> remove(std::string room, std::string ts);
  Task<> remove_buttons(std::string room, std::string ts);
  /// For when another node may have posted.
  void forget() { posted_.clear(); }

 private:
  /// Empty if it has not been posted.
  Task<std::string> find(const Outgoing& message, Duration may_wait);
  Task<std::string> post(const Outgoing& message, std::string method, Json arguments, Duration may_wait);
  /// False if Slack refuses, as when the message has been deleted.
  Task<bool> edit(const Outgoing& message, std::string ts, Duration may_wait);
  /// Tries again without links if Slack refuses the blocks, since one URL that it dislikes would cost them all.
  Task<Json> write(const Outgoing& message, std::string method, Json arguments, Duration may_wait);

  Clock& clock_;
  Api& api_;
  /// By room and thread, the `ts` of each key.
  std::map<std::string, std::map<std::string, std::string>> posted_;
  std::deque<Time> draft_edits_;
};

}  // namespace confab::slack
