#include "log/conversations/pauses.hpp"

#include <fmt/format.h>

#include <charconv>
#include <confab/text.hpp>
#include <nlohmann/json.hpp>
#include <utility>

#include "log/conversations/conversations.hpp"
#include "log/transcript/api_names.hpp"
#include "log/transcript/checkpoint.hpp"
#include "log/transcript/keys.hpp"

namespace confab {
namespace {

const std::string paused_prefix = "paused/";

std::string paused_key(const Scope& conversation, Handoff state, Time since) {
  return fmt::format("{}{}/{:015}/{}", paused_prefix, state == Handoff::waiting ? 0 : 1,
                     since.time_since_epoch().count(),
                     dump_json(Json::array({conversation.owner, conversation.conversation})));
}

Scope paused_conversation(const std::string& bot, std::string_view key) {
  const Json name = parse_json(key.substr(key.find('[')));
  return {bot, name.at(0).get<std::string>(), name.at(1).get<std::string>()};
}

/// The key tells enough of one whose checkpoint is damaged, so that an operator can find it.
Task<std::optional<PausedConversation>> read_listed_pause(Store& store, const std::string& bot,
                                                          const std::string& key) {
  const Scope conversation = paused_conversation(bot, key);
  try {
    co_return co_await read_pause(store, conversation);
  } catch (const Error& error) {
    if (error.code() != Errc::store_unreadable) throw;
  }
  const std::string_view rest = std::string_view(key).substr(paused_prefix.size());
  Duration::rep since = 0;
  std::from_chars(rest.begin() + rest.find('/') + 1, rest.end(), since);
  co_return PausedConversation{conversation, rest.starts_with('0') ? Handoff::waiting : Handoff::taken,
                               Time(Duration(since))};
}

}  // namespace

Task<std::optional<PausedConversation>> read_pause(Store& store, Scope conversation) {
  const std::optional<std::string> stored = co_await store.read_state(conversation, keys::checkpoint);
  std::optional<HandoffMark> pause = stored ? Checkpoint::decode(*stored).pause : std::nullopt;
  if (!pause) co_return std::nullopt;
  co_return PausedConversation{std::move(conversation), pause->state, pause->since, std::move(pause->by),
                               std::move(pause->reason)};
}

Task<PausedPage> read_paused_page(Store& store, std::string bot, std::optional<std::string> after, std::size_t limit) {
  const Scope everyone{.bot = std::move(bot)};
  KeyRange unread{.prefix = paused_prefix, .limit = limit + 1};
  if (after) unread.after = paused_prefix + *after;
  PausedPage page;
  for (std::string last;;) {
    const std::vector<StateEntry> entries = co_await store.list_state(everyone, unread);
    if (entries.empty()) co_return page;
    for (const StateEntry& entry : entries) {
      if (page.conversations.size() == limit) {
        page.next = last.substr(paused_prefix.size());
        co_return page;
      }
      last = entry.key;
      std::optional<PausedConversation> paused = co_await read_listed_pause(store, everyone.bot, last);
      // An import can bring an entry without its conversation.
      if (paused && paused_key(paused->scope, paused->state, paused->since) == last)
        page.conversations.push_back(std::move(*paused));
    }
    unread.after = last;
  }
}

void relist_pause(const Scope& conversation, const std::optional<HandoffMark>& before,
                  const std::optional<HandoffMark>& after, std::vector<StateWrite>& writes) {
  std::string old_key = before ? paused_key(conversation, before->state, before->since) : "";
  std::string new_key = after ? paused_key(conversation, after->state, after->since) : "";
  if (old_key == new_key) return;
  if (before) writes.push_back({{.bot = conversation.bot}, std::move(old_key), std::nullopt});
  if (after) writes.push_back({{.bot = conversation.bot}, std::move(new_key), "true"});
}

Task<> unlist_pauses(Store& store, Scope within) {
  const Scope everyone{.bot = within.bot};
  std::vector<StateWrite> removals;
  if (!within.conversation.empty()) {
    // A sweep erases many, and few of them are paused. The checkpoint is not decoded, since it may be damaged.
    const std::optional<std::string> checkpoint = co_await store.read_state(within, keys::checkpoint);
    if (!checkpoint || checkpoint->find(R"("pause")") == std::string::npos) co_return;
  }
  StateReader entries(store, everyone, paused_prefix);
  while (const StateEntry* entry = co_await entries.next()) {
    if (is_within(paused_conversation(within.bot, entry->key), within))
      removals.push_back({everyone, entry->key, std::nullopt});
  }
  if (!removals.empty()) co_await store.write_state(removals);
}

Task<> require_reachable_user(Store& store, Scope conversation) {
  const std::string& id = conversation.conversation;
  const bool is_of_api = id.starts_with(api_id_prefix) && id.size() == api_id_prefix.size() + 32;
  // Of the API's conversations, only the objects are read again; a chain of responses would go on in a fork.
  const std::string about_key = keys::front_prefix + "about";
  if (!is_kept_chat(id) && (!is_of_api || co_await store.read_state(conversation, about_key))) co_return;
  throw Error(Errc::refused,
              "no person can answer in this conversation, since its client shows only replies to its own requests");
}

}  // namespace confab
