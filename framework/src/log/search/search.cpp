#include "log/search/search.hpp"

#include <algorithm>
#include <confab/error.hpp>
#include <confab/text.hpp>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <tuple>
#include <utility>

#include "base/quick.hpp"
#include "log/conversations/end_users.hpp"
#include "log/conversations/file_scopes.hpp"
#include "log/search/hits.hpp"
#include "log/search/indexing.hpp"
#include "log/search/passages.hpp"
#include "log/search/ranking.hpp"
#include "log/search/words.hpp"
#include "log/transcript/api_names.hpp"

namespace confab {
namespace {

/// How much of a message one vector stands for.
constexpr std::size_t piece_bytes = 1000;

SearchIndex& index_of(Store& store) {
  if (SearchIndex* index = store.search_index()) return *index;
  throw Error(Errc::refused, "this type of store has no search index; choose another store.type to search");
}

Task<> with_current_index(Store& store, const std::vector<Scope>& within, OnDamage on_damage,
                          std::function<Task<>(SearchIndex&)> use) {
  SearchIndex& index = index_of(store);
  co_await despite_restarts([&]() -> Task<> {
    for (const Scope& scope : within) co_await catch_up(store, index, scope, large_batch_bytes, {}, on_damage);
    co_await use(index);
  });
}

struct CoveringHit {
  Hit hit;
  /// As in `RankedCandidate`.
  double covered = 1;
};

Task<std::vector<CoveringHit>> search_for_any(Store& store, const std::vector<Scope>& within, const SearchQuery& query,
                                              const SearchSetting& setting) {
  const Topic topic = topic_of(query.text, setting.now);
  std::vector<CoveringHit> hits;
  if (query.limit == 0) co_return hits;
  const std::vector<Candidate> candidates = co_await find_candidates(store, within, topic, query.limit, setting);
  for (const RankedCandidate& ranked : co_await rank_candidates(candidates, topic, setting.may_lend)) {
    const Candidate& candidate = *ranked.candidate;
    try {
      if (setting.may_show && !co_await setting.may_show(candidate.conversation, candidate.message)) continue;
    } catch (const Error& error) {
      pass_over_damage(candidate.conversation, error, setting.on_damage);
      continue;
    }
    hits.push_back({hit_of(candidate, topic.words, excerpt_bytes), ranked.covered});
    if (ranked.is_nearby) hits.back().hit.excerpt.insert(0, "(nearby) ");
    if (hits.size() == query.limit) break;
  }
  co_return hits;
}

Task<std::vector<CoveringHit>> search_for_all(Store& store, const std::vector<Scope>& within, const SearchQuery& query,
                                              const SearchSetting& setting) {
  const std::vector<std::string> words = words_of_query(query.text);
  std::vector<CoveringHit> hits;
  for (const Candidate& found : co_await find_matches(store, within, words, Match::all, query.limit, setting)) {
    if (has_words(found.message)) hits.push_back({hit_of(found, words, excerpt_bytes)});
  }
  co_return hits;
}

Task<std::vector<CoveringHit>> search_sent_files(Store& store, const std::vector<Scope>& within,
                                                 const SearchQuery& query, const SearchSetting& setting) {
  std::vector<CoveringHit> hits;
  Topic topic = topic_in_documents(query.text, PassagesOf::the_past);
  if (query.limit == 0 || topic.words.empty()) co_return hits;
  const std::vector<Scope> texts = co_await scopes_of_sent_texts(store, within);
  if (texts.empty()) co_return hits;
  if (setting.catches_up)
    co_await with_current_index(store, texts, setting.on_damage, [](SearchIndex&) -> Task<> { co_return; });
  const bool needs_all = query.match == Match::all;
  if (needs_all) topic.words = words_of_query(query.text);
  const PassageCandidates found =
      co_await look_in_sent_files(store, within, texts, topic, query.match, query.limit, setting);
  for (const RankedPassage& ranked : rank_passages(found, topic)) {
    hits.push_back({hit_of(found, *ranked.candidate, topic, excerpt_bytes), needs_all ? 1 : ranked.covered});
    if (hits.size() == query.limit) break;
  }
  co_return hits;
}

/// Passes over the copies that kept chats hold of each other's messages, since each regeneration makes a fork.
MessageTest once_among_kept_chats(Store& store, MessageTest may_show) {
  using Said = std::tuple<std::string, std::string, Role, std::size_t>;
  const auto first_in = std::make_shared<std::map<Said, std::string>>();
  return [&store, first_in, may_show = std::move(may_show)](const Scope& conversation,
                                                            const Message& message) -> Task<bool> {
    if (may_show && !co_await may_show(conversation, message)) co_return false;
    const std::string& id = conversation.conversation;
    if (!is_kept_chat(id)) co_return true;
    Said said(conversation.owner, co_await end_user_of(store, conversation), message.role(),
              std::hash<std::string_view>()(TextOf(message).view()));
    co_return first_in->try_emplace(std::move(said), id).first->second == id;
  };
}

/// Their scores do not compare, so they take turns, unless the next message has far more of the query.
std::vector<Hit> interleave(std::span<CoveringHit> messages, std::span<CoveringHit> passages, std::size_t limit) {
  std::vector<Hit> hits;
  bool takes_passage = !messages.empty() && !passages.empty() && passages.front().covered > messages.front().covered;
  for (; hits.size() < limit && !(messages.empty() && passages.empty()); takes_passage = !takes_passage) {
    if (messages.empty() || passages.empty()) {
      takes_passage = messages.empty();
    } else if (2 * passages.front().covered < messages.front().covered) {
      takes_passage = false;
    }
    std::span<CoveringHit>& next = takes_passage ? passages : messages;
    hits.push_back(std::move(next.front().hit));
    next = next.subspan(1);
  }
  return hits;
}

}  // namespace

std::set<std::string> search_words(std::string_view text) {
  std::set<std::string> words;
  split_words(text, TextKind::message, [&words](const Word& word) {
    words.emplace(word.folded);
    return true;
  });
  return words;
}

Hit hit_of(const Candidate& candidate, const std::vector<std::string>& words, std::size_t max_bytes) {
  const Message& message = candidate.message;
  const Quotable whole = passage_of(candidate.conversation, message);
  std::string_view part = whole.text;
  if (candidate.nearest_piece && !candidate.index_rank && part.size() > max_bytes) {
    part.remove_prefix(shorten(part, std::min(*candidate.nearest_piece, part.size() - max_bytes)).size());
    part = shorten(part, std::max(max_bytes, piece_bytes));
  }
  const std::string_view stretch = stretch_around(part, words, max_bytes);
  return {.conversation = candidate.conversation,
          .seq = message.seq(),
          .turn = message.turn(),
          .role = message.role(),
          .time = message.fields().time,
          .excerpt = excerpt_of(whole.text, stretch),
          .passage = whole.part(static_cast<std::size_t>(stretch.data() - whole.text.data()), stretch.size()),
          .by_operator = message.fields().by_operator};
}

Task<std::vector<Candidate>> find_candidates(Store& store, const std::vector<Scope>& within, const Topic& topic,
                                             std::size_t limit, const SearchSetting& setting) {
  std::vector<Candidate> candidates;
  if (topic.words.empty() || within.empty()) co_return candidates;
  co_await with_current_index(store, setting.catches_up ? within : std::vector<Scope>(), setting.on_damage,
                              [&](SearchIndex& index) -> Task<> {
                                candidates = co_await gather_candidates(store, index, within, topic, limit, setting);
                              });
  co_return candidates;
}

Task<std::vector<Candidate>> find_matches(Store& store, const std::vector<Scope>& within,
                                          std::vector<std::string> words, Match match, std::size_t limit,
                                          const SearchSetting& setting) {
  std::vector<Candidate> found;
  if (words.empty() || within.empty() || limit == 0) co_return found;
  if (match == Match::all && !setting.marker.empty() && words.size() < max_query_words &&
      std::ranges::count(words, setting.marker) == 0)
    words.push_back(setting.marker);
  std::set<std::pair<Scope, Seq>> seen;
  for (std::size_t count = limit;; count = widened(count)) {
    std::vector<SearchIndex::Place> places;
    const auto look = [&](SearchIndex& index) -> Task<> {
      if (match == Match::all) {
        places = co_await index.find(within, words, match, count);
        co_return;
      }
      const SearchIndex::Lookup lookup{within, words, setting.marker, count};
      for (SearchIndex::Found& one : co_await index.look_up(lookup)) places.push_back(std::move(one.match));
    };
    co_await with_current_index(store, setting.catches_up ? within : std::vector<Scope>(), setting.on_damage, look);
    for (const SearchIndex::Place& place : places) {
      if (is_file_scope(place.conversation) != setting.is_for_passages) continue;
      if (!seen.emplace(place.conversation, place.seq).second) continue;
      try {
        const std::optional<Message> message = co_await read_indexed_message(store, place.conversation, place.seq);
        if (!message || (setting.may_show && !co_await setting.may_show(place.conversation, *message))) continue;
        found.push_back({place.conversation, *message, found.size()});
      } catch (const Error& error) {
        pass_over_damage(place.conversation, error, setting.on_damage);
      }
      if (found.size() == limit) co_return found;
    }
    if (places.size() < count || widened(count) == count) co_return found;
  }
}

Task<std::vector<Hit>> search_history(Store& store, std::vector<Scope> within, SearchQuery query,
                                      SearchSetting setting) {
  query.limit = std::min(query.limit, max_hits);
  const auto search_messages = query.match == Match::any ? search_for_any : search_for_all;
  SearchSetting for_messages = setting;
  for_messages.may_show = once_among_kept_chats(store, setting.may_show);
  std::vector<CoveringHit> messages = co_await search_messages(store, within, query, for_messages);
  std::vector<CoveringHit> passages = co_await search_sent_files(store, within, query, setting);
  co_return interleave(messages, passages, query.limit);
}

Task<std::vector<Message>> read_messages_around(Store& store, Scope conversation, Seq seq, std::size_t each_side) {
  std::vector<Message> messages;
  if (conversation.conversation.empty() || is_file_scope(conversation)) co_return messages;
  if (co_await store.revision(conversation) < seq) co_return messages;
  // The log alone tells whether a message stands only to one who reads all that follows it.
  std::vector<Seq> numbers;
  const auto look = [&](SearchIndex& index) -> Task<> {
    numbers = co_await index.around(conversation, seq, std::min(each_side, max_hits));
  };
  // What a search has found while a long backlog is being indexed must not wait for the rest.
  bool is_current = false;
  co_await with_current_index(store, {}, {}, [&](SearchIndex& index) -> Task<> {
    is_current = co_await catch_up_partly(store, index, conversation, small_backlog);
    co_await look(index);
  });
  if (!is_current && numbers.empty()) co_await with_current_index(store, {conversation}, {}, look);
  for (const Seq near : numbers) {
    std::optional<Message> message = co_await read_indexed_message(store, conversation, near);
    if (message && has_words(*message)) messages.push_back(std::move(*message));
  }
  co_return messages;
}

}  // namespace confab
