#include "log/conversations/listing.hpp"

#include <algorithm>
#include <confab/error.hpp>

#include "base/strings.hpp"
#include "log/conversations/conversations.hpp"
#include "log/conversations/indexing.hpp"
#include "log/conversations/labels.hpp"
#include "log/conversations/named_scopes.hpp"
#include "log/conversations/titles.hpp"
#include "log/transcript/images.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/reader.hpp"

namespace confab {
namespace {

/// Returns whether it has records.
Task<bool> read_end(Store& store, ConversationInfo& info) {
  const auto end = co_await store.read(info.scope, {.direction = Direction::backward, .limit = 1});
  if (end.empty()) co_return false;
  const Record last = decode_record(end.front());
  info.turns = last.turn;
  info.updated = last.time;
  if (last.as<TurnEnd>() != nullptr) co_return true;
  info.has_open_turn = co_await has_open_turn(store, info.scope);
  info.is_parked = !info.has_open_turn && co_await read_parking(store, info.scope);
  co_return true;
}

Task<std::string> read_any_given_title(Store& store, const Scope& conversation) {
  std::string title = co_await read_chosen_title(store, conversation);
  if (title.empty()) title = co_await read_given_title(store, conversation);
  co_return title;
}

std::string opening_words(const Message& message) {
  std::string text = message.text();
  if (!is_blank(text)) return text;
  const auto file =
      std::ranges::find_if(message.parts(), [](const Part& part) { return part.as<Attachment>() != nullptr; });
  return file != message.parts().end() ? file->as<Attachment>()->name : text;
}

}  // namespace

Task<> list_conversations(Store& store, Scope within, std::function<void(const ConversationInfo&)> visit) {
  NamedScopeReader scopes(store, std::move(within));
  while (const std::optional<Scope> scope = co_await scopes.next()) {
    if (scope->conversation.empty() || co_await is_draft(store, *scope)) continue;
    ConversationInfo info{*scope};
    if (!co_await read_end(store, info)) continue;
    if (const auto forked = co_await store.read_state(*scope, label_keys::forked))
      info.updated = std::max(info.updated, time_of_fork(*forked));
    info.title = co_await read_any_given_title(store, *scope);
    visit(info);
  }
}

Task<std::string> read_title(Store& store, Scope conversation) {
  try {
    if (std::string given = co_await read_any_given_title(store, conversation); !given.empty()) co_return given;
    for (const StoredRecord& stored : co_await store.read(conversation, {.limit = 8})) {
      const Record record = decode_without_image_data(stored);
      if (record.as<Message>() == nullptr) continue;
      co_return title_from(opening_words(*record.as<Message>()));
    }
  } catch (const Error& error) {
    if (error.code() != Errc::store_unreadable) throw;
  }
  co_return "";
}

Task<ConversationInfo> read_heading(Store& store, Scope conversation) {
  ConversationInfo info{std::move(conversation)};
  bool has_records = false;
  try {
    has_records = co_await read_end(store, info);
  } catch (const Error& error) {
    if (error.code() != Errc::store_unreadable) throw;
    info.is_damaged = true;
  }
  const std::optional<ListPlace> place = co_await read_stored_place(store, info.scope);
  if (place && has_records) info.updated = place->time;
  info.title = co_await read_title(store, info.scope);
  info.is_fork = !info.is_damaged && co_await store.read_state(info.scope, keys::inherited);
  info.is_pinned = co_await is_pinned(store, info.scope);
  co_return info;
}

}  // namespace confab
