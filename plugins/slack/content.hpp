#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "common/chat_words.hpp"
#include "common/json_api.hpp"

/// What a message holds, as a model is to read it.
namespace confab::slack {

/// People's names by their ids.
using Names = std::map<std::string, std::string>;

/// The ids of those whom a text mentions.
std::set<std::string> mentioned_in(std::string_view text);
/// Without Slack's tags and escapes.
std::string read_text(std::string_view text, const Names& names);

/// Its own words and files, without a mention of `me` at their start.
ChatContent read_content(const Json& message, const Names& names, const std::string& me);
/// For another message, or the copy of one that is attached to a forward.
QuotedMessage quotation_of(QuotedMessage::Kind kind, const Json& message, const Names& names, const std::string& me);
/// The messages that it forwards, or links to.
std::vector<QuotedMessage> forwards_in(const Json& message, const Names& names, const std::string& me);

}  // namespace confab::slack
