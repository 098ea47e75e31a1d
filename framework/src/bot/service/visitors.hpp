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
std::string mint_visitor(const Door& bot);
/// The id of the visitor who holds `token`. Throws `unauthorized`, in words that they may see.
std::string identify_visitor(const Door& bot, std::string_view token);

/// Counts a message against `messages_per_day`, for all nodes. Returns false, having written nothing, past that.
Task<bool> count_visitor_message(Door bot);

}  // namespace confab
