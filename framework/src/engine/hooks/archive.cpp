#include "engine/hooks/archive.hpp"

#include <algorithm>
#include <confab/async.hpp>
#include <set>

#include "base/quick.hpp"
#include "engine/hooks/meaning.hpp"
#include "engine/hooks/view.hpp"
#include "engine/window/aside.hpp"
#include "log/conversations/conversations.hpp"
#include "log/conversations/end_users.hpp"
#include "log/search/passage_candidates.hpp"
#include "log/transcript/reader.hpp"
#include "log/vectors/records.hpp"

namespace confab {

VisibleConversations::VisibleConversations(BotCore& bot, const Asker& asker)
    : bot_(bot),
      asker_(asker),
      here_(asker.context().conversation()),
      end_user_(asker.context().end_user()),
      is_private_(std::ranges::count(asker.context().user().ids, here_.owner) > 0 && !asker.has_several_end_users()) {}

Task<> VisibleConversations::look_aside() {
  if (!here_.conversation.empty() && std::ranges::count(asker_.context().user().ids, here_.owner) == 0)
    asides_ = co_await asides_by_name(*bot_.store, here_);
}

std::vector<Scope> VisibleConversations::scopes() const {
  std::vector<Scope> scopes;
  if (!is_private_) {
    scopes.push_back(here_);
    scopes.insert(scopes.end(), asides_.begin(), asides_.end());
    return scopes;
  }
  for (const std::string& id : asker_.context().user().ids) scopes.push_back({.bot = here_.bot, .owner = id});
  return scopes;
}

Task<bool> VisibleConversations::is_visible(const Scope& conversation) {
  if (conversation == here_) co_return true;
  if (const auto known = visible_.find(conversation); known != visible_.end()) co_return known->second;
  const bool is_theirs = co_await end_user_of(*bot_.store, conversation) == end_user_;
  co_return visible_[conversation] = is_theirs;
}

Task<bool> VisibleConversations::was_just_undone(const Scope& conversation, Seq seq) {
  constexpr std::size_t latest_records = 64;
  if (!undone_.contains(conversation)) {
    const std::vector<StoredRecord> latest =
        co_await bot_.store->read(conversation, {.direction = Direction::backward, .limit = latest_records});
    SeqRanges& undone = undone_[conversation];
    for (auto stored = latest.rbegin(); stored != latest.rend(); ++stored) {
      if (!may_be_retraction(*stored)) continue;
      const Record record = decode_record(*stored);
      if (const auto* retraction = record.as<Retraction>()) undone.add(retraction->from, record.seq);
    }
  }
  co_return undone_[conversation].contains(seq);
}

Task<> VisibleConversations::foresee(std::vector<Scope> conversations) {
  constexpr std::size_t most_at_once = 64;
  const auto find_out = [this](Scope conversation) -> Task<> {
    if (co_await is_visible(conversation) && index_lags_) co_await was_just_undone(conversation, 0);
  };
  TaskGroup reads(bot_.environment);
  for (const Scope& conversation : std::set(conversations.begin(), conversations.end())) {
    if (visible_.contains(conversation) || reads.size() == most_at_once) continue;
    // What fails here is tried again when it is needed.
    reads.start_now([&find_out, conversation]() -> Task<> { co_await attempt(find_out(conversation)); });
  }
  co_await reads.join();
}

SearchSetting VisibleConversations::setting_for(Sources& sources, std::uint64_t asking_turn, bool with_forgotten) {
  SearchSetting setting{.now = bot_.environment.clock().now(), .marker = is_private_ ? marker_of(end_user_) : ""};
  setting.may_show = [this, &sources, with_forgotten](const Scope& conversation, const Message& message) -> Task<bool> {
    if (!co_await is_visible(conversation)) co_return false;
    if (index_lags_ && co_await was_just_undone(conversation, message.seq())) co_return false;
    co_return with_forgotten || co_await sources.may_quote(conversation, message);
  };
  setting.may_see = [this](const Scope& conversation) { return is_visible(conversation); };
  setting.may_show_passage = [&sources, with_forgotten](const Scope& text, const Message& passage) -> Task<bool> {
    co_return with_forgotten || co_await sources.may_quote(text, passage);
  };
  setting.foresee = [this](std::vector<Scope> conversations) { return foresee(std::move(conversations)); };
  setting.may_lend = [this, asking_turn, may_show = setting.may_show](const Scope& conversation,
                                                                      const Message& message) -> Task<bool> {
    if (conversation == here_ && message.turn() == asking_turn) co_return false;
    co_return co_await may_show(conversation, message);
  };
  return setting;
}

Task<std::optional<Nearness>> VisibleConversations::nearness(const std::string& query) {
  if (!bot_.meanings) co_return std::nullopt;
  co_return co_await nearness_of(bot_, asker_, scopes(), is_private_ ? std::optional(end_user_) : std::nullopt, query);
}

Task<> VisibleConversations::take_in_backlog(SearchIndex& index, Seq first_in_view, bool has_files) {
  // The texts of a conversation's files are its owner's.
  const std::vector<Scope> within = has_files && !is_private_ ? std::vector<Scope>{{here_.bot, here_.owner}} : scopes();
  co_await despite_restarts([&]() -> Task<> {
    index_lags_ = !co_await bot_.backlog.take_in(*bot_.store, index, within, {here_, first_in_view});
  });
  if (index_lags_) asker_.remark("searched part of the history, since the rest is still being indexed");
}

Task<std::vector<Hit>> VisibleConversations::search(SearchQuery query) {
  co_await look_aside();
  Sources sources = sources_of(bot_);
  std::uint64_t asking_turn = 0;
  std::optional<Nearness> meaning;
  if (query.match == Match::any && query.text.size() <= max_query_bytes) {
    if (!here_.conversation.empty()) asking_turn = (co_await open_turn_number(*bot_.store, here_)).value_or(0);
    meaning = co_await nearness(query.text);
  }
  SearchSetting setting = setting_for(sources, asking_turn, query.with_forgotten);
  setting.meaning = meaning ? &*meaning : nullptr;
  setting.catches_up = query.waits_for_index;
  if (SearchIndex* index = bot_.store->search_index(); index != nullptr && !query.waits_for_index) {
    const std::vector<Scope> texts = co_await scopes_of_sent_texts(*bot_.store, scopes());
    co_await take_in_backlog(*index, last_seq, !texts.empty());
  }
  co_return co_await search_history(*bot_.store, scopes(), std::move(query), std::move(setting));
}

Task<std::vector<Hit>> VisibleConversations::recall(const Cue& cue, const Intent& intent, std::uint64_t turn,
                                                    Seq first_in_view, std::function<bool(std::string_view)> is_new,
                                                    std::set<Scope> spared_texts, std::size_t max_bytes) {
  SearchIndex* index = bot_.store->search_index();
  const std::string query = intent.query();
  if (index == nullptr || query.empty()) co_return std::vector<Hit>();
  co_await look_aside();
  std::vector<Scope> texts = co_await scopes_of_sent_texts(*bot_.store, scopes());
  co_await take_in_backlog(*index, first_in_view, !texts.empty());
  const std::optional<Nearness> meaning = co_await nearness(query);

  Sources sources = sources_of(bot_);
  SearchSetting setting = setting_for(sources, turn, false);
  setting.may_show = [&is_new, may_show = setting.may_show](const Scope& conversation,
                                                            const Message& message) -> Task<bool> {
    co_return is_new(TextOf(message).view()) && co_await may_show(conversation, message);
  };
  setting.meaning = meaning ? &*meaning : nullptr;
  setting.catches_up = false;
  setting.spared_texts = std::move(spared_texts);
  co_return co_await confab::recall(*bot_.store, scopes(), std::move(texts), cue, intent, max_bytes,
                                    std::move(setting));
}

Task<bool> VisibleConversations::holds(Scope conversation) {
  co_await look_aside();
  const bool is_in_scope =
      std::ranges::any_of(scopes(), [&](const Scope& scope) { return is_within(conversation, scope); });
  co_return is_in_scope && !conversation.conversation.empty() && co_await is_visible(conversation);
}

Task<std::vector<Message>> VisibleConversations::read_around(Scope conversation, Seq seq, std::size_t each_side) {
  std::vector<Message> messages;
  if (co_await holds(conversation)) {
    Sources sources = sources_of(bot_);
    for (Message& message : co_await read_messages_around(*bot_.store, conversation, seq, each_side)) {
      if (co_await sources.may_quote(conversation, message)) messages.push_back(std::move(message));
    }
  }
  // The same answer for what is hidden as for what is absent.
  if (messages.empty()) throw Error(Errc::not_found, "there is no such message; search for it again");
  co_return messages;
}

}  // namespace confab
