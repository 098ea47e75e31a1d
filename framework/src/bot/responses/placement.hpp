#pragma once

#include <confab/text.hpp>
#include <memory>
#include <optional>
#include <vector>

#include "bot/responses/request.hpp"
#include "bot/responses/response.hpp"

/// Finding the caller's responses and conversations among the bots' stores.
namespace confab::openai {

/// To the bots that a caller may use.
using Doors = std::vector<Door>;

/// Throws `not_found`.
const Door& door_to(const Doors& bots, std::string_view name);
Error no_such(std::string_view what, std::string_view id);

/// Nothing if the caller has none of that id.
Task<std::optional<Response>> find_response(Doors bots, std::string id);

struct FoundConversation {
  Door bot;
  Scope scope;
  /// `{created_at, metadata}`.
  std::string about;
  bool belongs_to_bot = false;
};

/// Until its first response, a conversation is kept where it was made. Throws `not_found`.
Task<FoundConversation> find_conversation(Doors bots, std::string id);
/// As that, for a response of `bot`: moves the conversation there if need be. Throws if it is another bot's,
/// as one is that holds copies or has been copied from.
Task<Scope> bring_conversation(const Doors& bots, std::string id, std::string bot);
/// For a holder of the conversation's line, who is about to open a turn: the writes that make it this bot's, if any.
/// Nothing if it has been deleted or has become another's.
Task<std::optional<std::vector<StateWrite>>> binding_of(Store& store, Scope conversation);

/// Throws a 400 if the input has a copy of another bot's item, whose erasure could not reach this bot's store.
void require_own_items(const std::string& bot, const Input& input);
using Claims = std::vector<std::unique_ptr<Claim>>;
/// For a holder of the target's line, who keeps the claims until the copies are stored: no erasure can pass them by.
/// Throws if an original is gone, or is another bot's.
Task<Claims> hold_originals(Engine& bot, Scope target, const Input& input);

/// Makes a conversation with these first items, at the bot that they were copied from or else the first. Returns its
/// id.
Task<std::string> create_conversation(Doors bots, std::string about, Input input);
/// Returns false if it has changed since it was found.
Task<bool> update_conversation(FoundConversation found, std::string about);
/// Returns the items that were added; nothing if it has been moved or deleted since it was found.
Task<std::optional<std::vector<Item>>> add_to_conversation(FoundConversation found, Input input);

}  // namespace confab::openai
