#pragma once

#include <string>
#include <string_view>

#include "bot/service/door.hpp"
#include "config/visitors.hpp"

/// What a bot does for the visitors of a web site. Each of these throws unless its file has `visitors`.
namespace confab {

/// A caller who may use that bot alone. Without an id, it is a visitor who has no identity yet, and so no conversation.
Caller as_visitor(std::string bot, std::string id = std::string(visitor_prefix));

const VisitorRules& visitor_rules(const Door& bot);

/// The token of a new visitor. Nothing is stored for them until they write.
Task<std::string> mint_visitor(Door bot);
/// The id of the visitor who holds `token`. Throws `unauthorized`, in words that they may see.
Task<std::string> identify_visitor(Door bot, std::string token);

/// Counts a message against `messages_per_day`, for all nodes. Returns false, having written nothing, past that.
Task<bool> count_visitor_message(Door bot);

/// False if a plugin may yet change a reply's text, such as a filter, so that no draft of it may be shown.
bool may_show_drafts(const Door& bot);

}  // namespace confab
