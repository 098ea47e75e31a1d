#include "log/search/search.hpp"

#include <algorithm>
#include <confab/error.hpp>

#include "log/search/indexing.hpp"
#include "log/search/ranking.hpp"
#include "log/search/words.hpp"

namespace confab {
namespace {

SearchIndex& index_of(Store& store) {
  if (SearchIndex* index = store.search_index()) return *index;
  throw Error(Errc::refused, "this type of store has no search index; choose another store.type to search");
}

Hit hit_of(const Scope& conversation, const Message& message, const std::vector<std::string>& words) {
  const Quotable whole = passage_of(conversation, message);
  const std::string_view stretch = stretch_around(whole.text, words);
  return {.conversation = conversation,
          .seq = message.seq(),
          .turn = message.turn(),
          .role = message.role(),
          .time = message.fields().time,
          .excerpt = excerpt_of(whole.text, stretch),
          .passage = whole.part(static_cast<std::size_t>(stretch.data() - whole.text.data()), stretch.size())};
}

/// An index that finds itself damaged or gone starts again, and says so with `store_conflict`.
Task<> with_current_index(Store& store, const std::vector<Scope>& within, std::function<Task<>(SearchIndex&)> use) {
  constexpr int max_tries = 4;
  SearchIndex& index = index_of(store);
  for (int tries = 1;; ++tries) {
    try {
      for (const Scope& scope : within) co_await catch_up(store, index, scope);
      co_return co_await use(index);
    } catch (const Error& error) {
      if (error.code() != Errc::store_conflict || tries == max_tries) throw;
    }
  }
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

Task<std::vector<ScoredHit>> rank_history(Store& store, std::vector<Scope> within, std::string text, std::size_t limit,
                                          SearchSetting setting) {
  const Topic topic = topic_of(text, setting.now);
  std::vector<ScoredHit> hits;
  if (topic.words.empty() || within.empty() || limit == 0) co_return hits;
  limit = std::min(limit, max_hits);
  std::vector<Candidate> candidates;
  co_await with_current_index(store, setting.catches_up ? within : std::vector<Scope>(),
                              [&](SearchIndex& index) -> Task<> {
                                candidates = co_await gather_candidates(store, index, within, topic, limit);
                              });
  for (const RankedCandidate& ranked : co_await rank_candidates(candidates, topic, setting.may_lend)) {
    if (setting.may_show && !co_await setting.may_show(ranked.candidate->conversation, ranked.candidate->message))
      continue;
    Hit hit = hit_of(ranked.candidate->conversation, ranked.candidate->message, topic.words);
    if (ranked.is_nearby) hit.excerpt.insert(0, "(nearby) ");
    hits.push_back({std::move(hit), ranked.score, ranked.is_nearby});
    if (hits.size() == limit) break;
  }
  co_return hits;
}

Task<std::vector<Hit>> search_history(Store& store, std::vector<Scope> within, SearchQuery query,
                                      SearchSetting setting) {
  std::vector<Hit> hits;
  if (query.match == Match::any) {
    for (ScoredHit& scored : co_await rank_history(store, within, query.text, query.limit, setting)) {
      hits.push_back(std::move(scored.hit));
    }
    co_return hits;
  }
  const std::vector<std::string> words = words_of_query(query.text);
  if (words.empty() || within.empty() || query.limit == 0) co_return hits;
  std::vector<SearchIndex::Place> places;
  co_await with_current_index(
      store, setting.catches_up ? within : std::vector<Scope>(), [&](SearchIndex& index) -> Task<> {
        places = co_await index.find(within, words, query.match, std::min(query.limit, max_hits));
      });
  for (const SearchIndex::Place& place : places) {
    const std::optional<Message> message = co_await read_indexed_message(store, place.conversation, place.seq);
    if (message && (!setting.may_show || co_await setting.may_show(place.conversation, *message)))
      hits.push_back(hit_of(place.conversation, *message, words));
  }
  co_return hits;
}

Task<std::vector<Message>> read_messages_around(Store& store, Scope conversation, Seq seq, std::size_t each_side) {
  std::vector<Message> messages;
  if (conversation.conversation.empty() || co_await store.revision(conversation) < seq) co_return messages;
  // The log alone tells whether a message stands only to one who reads all that follows it.
  std::vector<Seq> numbers;
  const auto look = [&](SearchIndex& index) -> Task<> {
    numbers = co_await index.around(conversation, seq, std::min(each_side, max_hits));
  };
  // What a search has found while a long backlog is being indexed must not wait for the rest.
  bool is_current = false;
  co_await with_current_index(store, {}, [&](SearchIndex& index) -> Task<> {
    is_current = co_await catch_up_partly(store, index, conversation, small_backlog);
    co_await look(index);
  });
  if (!is_current && numbers.empty()) co_await with_current_index(store, {conversation}, look);
  for (const Seq near : numbers) {
    if (std::optional<Message> message = co_await read_indexed_message(store, conversation, near)) {
      messages.push_back(std::move(*message));
    }
  }
  co_return messages;
}

}  // namespace confab
