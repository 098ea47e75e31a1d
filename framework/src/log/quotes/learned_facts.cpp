#include "log/quotes/learned_facts.hpp"

#include <algorithm>
#include <confab/error.hpp>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>
#include <vector>

#include "log/conversations/named_scopes.hpp"
#include "log/conversations/state_change.hpp"
#include "log/quotes/stored_facts.hpp"

namespace confab {
namespace {

/// In the state of a conversation. A fork's copy leads to no fact, since each names its own conversation.
constexpr const char* learners_key = "learners";

Task<> erase_from_book(Store& store, const Learner& book, const Scope& conversation, const SeqRanges* records) {
  const auto goes = [&](const QuoteSource& origin) {
    return origin.owner == conversation.owner && origin.conversation == conversation.conversation &&
           (records == nullptr || records->contains(origin.number));
  };
  while (true) {
    std::vector<StateWrite> writes;
    writes.push_back(co_await read_for_change(store, book.person, StoredFacts::key(book.plugin)));
    StoredFacts stored = StoredFacts::decode(writes.front().value);
    if (!drop_learned(stored, goes)) co_return;
    writes.front().value = stored.encode();
    if (co_await store.write_state(writes)) co_return;
  }
}

Task<> erase_learned_in(Store& store, const Scope& conversation, const SeqRanges* records) {
  for (const Learner& book : co_await read_learners(store, conversation))
    co_await erase_from_book(store, book, conversation, records);
}

}  // namespace

Task<std::vector<Learner>> read_learners(Store& store, Scope conversation) {
  std::vector<Learner> learners;
  const std::optional<std::string> stored = co_await store.read_state(conversation, learners_key);
  if (!stored) co_return learners;
  const Json books = parse_json(*stored);
  for (const Json& book : books) {
    // An import may have brought anything, and that must not make the conversation last for ever.
    if (!book.is_array() || book.size() != 2 || !book[0].is_string() || !book[1].is_string()) continue;
    learners.push_back({{conversation.bot, book[0]}, book[1]});
  }
  co_return learners;
}

bool drop_learned(StoredFacts& stored, const std::function<bool(const QuoteSource&)>& goes) {
  const auto is_doomed = [&](const StoredFact& fact) { return fact.is_learned && fact.origin && goes(*fact.origin); };
  std::vector<StoredFact> returning;
  for (const StoredFact& fact : stored.facts) {
    if (is_doomed(fact)) returning.insert(returning.end(), fact.replaced.begin(), fact.replaced.end());
  }
  if (std::erase_if(stored.facts, is_doomed) == 0) return false;
  for (StoredFact& old : returning) {
    if (std::ranges::count(stored.facts, old.text, &StoredFact::text) == 0) stored.facts.push_back(std::move(old));
  }
  std::ranges::sort(stored.facts, {}, &StoredFact::id);
  return true;
}

Task<StateWrite> list_learner(Store& store, Scope conversation, std::string person, std::string plugin) {
  StateWrite write = co_await read_for_change(store, std::move(conversation), learners_key);
  Json books = write.value ? parse_json(*write.value) : Json::array();
  Json book = Json::array({std::move(person), std::move(plugin)});
  if (std::find(books.begin(), books.end(), book) == books.end()) books.push_back(std::move(book));
  write.value = dump_json(books);
  co_return write;
}

Task<> erase_learned_facts(Store& store, Scope within, const SeqRanges* records) {
  if (!within.conversation.empty()) co_return co_await erase_learned_in(store, within, records);
  NamedScopeReader scopes(store, std::move(within));
  while (const std::optional<Scope> scope = co_await scopes.next()) {
    if (!scope->conversation.empty()) co_await erase_learned_in(store, *scope, nullptr);
  }
}

}  // namespace confab
