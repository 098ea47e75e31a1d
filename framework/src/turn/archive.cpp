#include "turn/archive.hpp"

#include <algorithm>

#include "history/conversations.hpp"
#include "search/search.hpp"

namespace confab {
namespace {

class VisibleConversations : public Archive {
 public:
  VisibleConversations(Store& store, const Scope& conversation, const User& user)
      : store_(store), is_private_(std::ranges::count(user.ids, conversation.owner) > 0) {
    if (!is_private_) {
      scopes_.push_back(conversation);
      return;
    }
    for (const std::string& id : user.ids) scopes_.push_back({.bot = conversation.bot, .owner = id});
  }

  [[nodiscard]] bool is_private() const override { return is_private_; }

  Task<std::vector<Hit>> search(SearchQuery query) override {
    return search_history(store_, scopes_, std::move(query));
  }

  Task<std::vector<Message>> read_around(Scope conversation, Seq seq, std::size_t each_side) override {
    std::vector<Message> messages;
    if (std::ranges::any_of(scopes_, [&](const Scope& scope) { return is_within(conversation, scope); })) {
      messages = co_await read_messages_around(store_, conversation, seq, each_side);
    }
    // The same answer for what is hidden as for what is absent.
    if (messages.empty()) throw Error(Errc::not_found, "there is no such message; search for it again");
    co_return messages;
  }

 private:
  Store& store_;
  bool is_private_;
  std::vector<Scope> scopes_;
};

}  // namespace

std::unique_ptr<Archive> make_archive(BotCore& bot, const Scope& conversation, const User& user) {
  return std::make_unique<VisibleConversations>(*bot.store, conversation, user);
}

}  // namespace confab
