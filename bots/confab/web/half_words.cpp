#include "web/half_words.hpp"

#include <confab/async.hpp>
#include <set>
#include <string>

#include "base/limits.hpp"
#include "log/conversations/conversations.hpp"
#include "log/search/query.hpp"
#include "log/search/search.hpp"

namespace confab::web {
namespace {

constexpr std::size_t scanned_conversations = 50;
constexpr std::size_t scanned_messages = 100;
constexpr std::size_t scanned_bytes = 16 * limits::kib;

/// A word of `text` for each of `beginnings`, or none at all.
std::vector<std::string> completions(std::string_view text, const std::vector<std::string>& beginnings) {
  const std::set<std::string> words = search_words(shorten(text, scanned_bytes));
  std::vector<std::string> found;
  for (const std::string& beginning : beginnings) {
    const auto word = words.lower_bound(beginning);
    if (word == words.end() || !word->starts_with(beginning)) return {};
    found.push_back(*word);
  }
  return found;
}

Task<std::vector<Scope>> latest_conversations(Door bot, Scope within) {
  if (!within.conversation.empty()) co_return std::vector<Scope>{within};
  const ConversationPage page = co_await bot.page(within, {}, scanned_conversations);
  std::vector<Scope> scopes;
  for (const ConversationInfo& info : page.conversations) {
    if (!info.is_damaged) scopes.push_back(info.scope);
  }
  co_return scopes;
}

/// None of one that is damaged.
Task<std::vector<Message>> latest_messages(const Door& bot, const Scope& conversation) {
  try {
    co_return co_await bot.read_messages(conversation, scanned_messages);
  } catch (const Error& error) {
    if (error.code() != Errc::store_unreadable) throw;
  }
  co_return std::vector<Message>();
}

}  // namespace

Task<std::vector<Hit>> find_half_words(Door bot, Scope within, SearchQuery query) {
  const std::vector<std::string> beginnings = words_of_query(query.text);
  std::vector<Hit> hits;
  for (const Scope& conversation : co_await latest_conversations(bot, within)) {
    for (const Message& message : co_await latest_messages(bot, conversation)) {
      if (message.role() != Role::user && message.role() != Role::assistant) continue;
      const std::string text = message.text();
      const std::vector<std::string> words = completions(text, beginnings);
      if (words.empty()) continue;
      hits.push_back({.conversation = conversation,
                      .seq = message.seq(),
                      .turn = message.turn(),
                      .role = message.role(),
                      .time = message.fields().time,
                      .excerpt = excerpt_of(text, stretch_around(text, words))});
      if (hits.size() == query.limit) co_return hits;
    }
    co_await let_turns_run();
  }
  co_return hits;
}

}  // namespace confab::web
