#pragma once

#include <string>
#include <string_view>

/// What the log must know of the way in which bot/responses/ stores the API's objects.
namespace confab {

/// How the ids of its conversations start.
inline const std::string api_id_prefix = "conv_";

/// The annex that ends a request's input, just after its settings. Its number is that of the response.
inline const std::string response_annex = "response";
/// That annex has this member if the client is shown reasoning.
inline const std::string shown_reasoning_key = "reasoning_summary";

/// How the ids start of those that bot/chats/ keeps. 32 digits follow.
inline const std::string kept_chat_prefix = "chat_";
inline bool is_kept_chat(std::string_view conversation) {
  return conversation.starts_with(kept_chat_prefix) && conversation.size() == kept_chat_prefix.size() + 32;
}
/// The limit of a cut that holds for its own turn alone, whose client sent nothing older.
inline const std::string clients_limit = "client";

}  // namespace confab
