#include "log/search/search.hpp"

#include <algorithm>
#include <confab/error.hpp>
#include <confab/text.hpp>
#include <set>
#include <utility>

#include "log/search/hits.hpp"
#include "log/search/indexing.hpp"
#include "log/search/ranking.hpp"
#include "log/search/words.hpp"

namespace confab {
namespace {

/// How much of a message one vector stands for.
constexpr std::size_t piece_bytes = 1000;

SearchIndex& index_of(Store& store) {
  if (SearchIndex* index = store.search_index()) return *index;
  throw Error(Errc::refused, "this type of store has no search index; choose another store.type to search");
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

Task<std::vector<Hit>> search_for_any(Store& store, const std::vector<Scope>& within, const SearchQuery& query,
                                      const SearchSetting& setting) {
  const Topic topic = topic_of(query.text, setting.now);
  std::vector<Hit> hits;
  if (query.limit == 0) co_return hits;
  const std::vector<Candidate> candidates = co_await find_candidates(store, within, topic, query.limit, setting);
  for (const RankedCandidate& ranked : co_await rank_candidates(candidates, topic, setting.may_lend)) {
    const Candidate& candidate = *ranked.candidate;
    if (setting.may_show && !co_await setting.may_show(candidate.conversation, candidate.message)) continue;
    Hit& hit = hits.emplace_back(hit_of(candidate, topic.words, excerpt_bytes));
    if (ranked.is_nearby) hit.excerpt.insert(0, "(nearby) ");
    if (hits.size() == query.limit) break;
  }
  co_return hits;
}

Task<std::vector<Hit>> search_for_all(Store& store, const std::vector<Scope>& within, const SearchQuery& query,
                                      const SearchSetting& setting) {
  const std::vector<std::string> words = words_of_query(query.text);
  std::vector<Hit> hits;
  if (words.empty() || within.empty() || query.limit == 0) co_return hits;
  std::vector<std::string> required = words;
  if (!setting.marker.empty() && words.size() < max_query_words && std::ranges::count(words, setting.marker) == 0)
    required.push_back(setting.marker);
  std::set<std::pair<Scope, Seq>> seen;
  for (std::size_t count = query.limit;; count = widened(count)) {
    std::vector<SearchIndex::Place> places;
    co_await with_current_index(
        store, setting.catches_up ? within : std::vector<Scope>(),
        [&](SearchIndex& index) -> Task<> { places = co_await index.find(within, required, Match::all, count); });
    for (const SearchIndex::Place& place : places) {
      if (!seen.emplace(place.conversation, place.seq).second) continue;
      const std::optional<Message> message = co_await read_indexed_message(store, place.conversation, place.seq);
      if (!message || (setting.may_show && !co_await setting.may_show(place.conversation, *message))) continue;
      hits.push_back(hit_of({place.conversation, *message}, words, excerpt_bytes));
      if (hits.size() == query.limit) co_return hits;
    }
    if (places.size() < count || widened(count) == count) co_return hits;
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
          .passage = whole.part(static_cast<std::size_t>(stretch.data() - whole.text.data()), stretch.size())};
}

Task<std::vector<Candidate>> find_candidates(Store& store, const std::vector<Scope>& within, const Topic& topic,
                                             std::size_t limit, const SearchSetting& setting) {
  std::vector<Candidate> candidates;
  if (topic.words.empty() || within.empty()) co_return candidates;
  co_await with_current_index(store, setting.catches_up ? within : std::vector<Scope>(),
                              [&](SearchIndex& index) -> Task<> {
                                candidates = co_await gather_candidates(store, index, within, topic, limit, setting);
                              });
  co_return candidates;
}

Task<std::vector<Hit>> search_history(Store& store, std::vector<Scope> within, SearchQuery query,
                                      SearchSetting setting) {
  query.limit = std::min(query.limit, max_hits);
  if (query.match == Match::any) co_return co_await search_for_any(store, within, query, setting);
  co_return co_await search_for_all(store, within, query, setting);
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
