#include "postgres/word_index.hpp"

#include <algorithm>
#include <span>

#include "common/checks.hpp"
#include "postgres/scopes.hpp"

namespace confab::stores::postgres {
namespace {

Query indexing_of(std::span<const SearchIndex::Update> updates) {
  Array targets(Array::Of::uuid);
  Numbers follows;
  Numbers throughs;
  Numbers stamps;
  Numbers retracted;
  Numbers ends;
  Numbers seqs;
  Array texts(Array::Of::text);
  for (const SearchIndex::Update& update : updates) {
    for (const SearchIndex::Entry& entry : update.entries) {
      seqs.push_back(entry.seq);
      texts.add(entry.words);
    }
    targets.add(id_of(update.conversation));
    follows.push_back(update.follows);
    throughs.push_back(update.through);
    stamps.push_back(update.stamp);
    retracted.push_back(update.retracted_from.value_or(last_seq));
    ends.push_back(seqs.size());
  }
  return {"SELECT index_words($1, $2, $3, $4, $5, $6, $7, $8)::text",
          {targets, follows, throughs, stamps, retracted, ends, seqs, texts}};
}

}  // namespace

Task<std::vector<SearchIndex::Lag>> WordIndex::lagging(const Scope& within) {
  constexpr std::size_t page_size = 4096;
  check_scope(within);
  std::vector<Lag> lags;
  for (std::optional<Scope> after;;) {
    // A full page's last scope comes too, lagging or not, to say where the next one starts.
    const Rows rows = co_await pool_.run({R"(
        SELECT bot, owner, conversation, through::text, revision::text, stamp::text, n::text FROM (
          SELECT *, coalesce((SELECT through FROM indexed WHERE scope = id), 0) AS through,
                 row_number() OVER (ORDER BY owner, conversation) AS n
          FROM scopes WHERE bot = $1 AND (owner, conversation) BETWEEN ($2, $3) AND ($4, $5)
          ORDER BY owner, conversation LIMIT $6) AS page
        WHERE through < revision OR n = $6)",
                                          scope_range(within, after, page_size)});
    after.reset();
    for (int row = 0; row < rows.size(); ++row) {
      Lag lag{scope_in(rows, row), rows.number(row, 3), rows.number(row, 4), rows.number(row, 5)};
      if (rows.number(row, 6) == page_size) after = lag.conversation;
      if (lag.indexed < lag.revision) lags.push_back(std::move(lag));
    }
    if (!after) co_return lags;
  }
}

Task<bool> WordIndex::add(const std::vector<Update>& updates) {
  bool took_all = true;
  for (std::span rest(updates); !rest.empty();) {
    const std::size_t count = std::min(rest.size(), scopes_per_transaction);
    const Rows answer = co_await pool_.run(indexing_of(rest.first(count)));
    took_all = took_all && answer.first() == "true";
    rest = rest.subspan(count);
  }
  co_return took_all;
}

Task<std::vector<SearchIndex::Place>> WordIndex::find(const std::vector<Scope>& within,
                                                      const std::vector<std::string>& words, Match match,
                                                      std::size_t limit) {
  Array bots;
  Array owners;
  Array conversations;
  for (const Scope& scope : within) {
    bots.add(scope.bot);
    owners.add(scope.owner);
    conversations.add(scope.conversation);
  }
  Array wanted(Array::Of::text);
  for (const std::string& word : words) wanted.add(word);
  const Rows rows =
      co_await pool_.run({"SELECT * FROM find_words($1, $2, $3, $4, $5, $6)",
                          {bots, owners, conversations, wanted, std::uint64_t{match == Match::all}, row_limit(limit)}});
  std::vector<Place> places;
  places.reserve(rows.size());
  for (int row = 0; row < rows.size(); ++row) places.push_back({scope_in(rows, row), rows.number(row, 3)});
  co_return places;
}

Task<std::vector<Seq>> WordIndex::around(const Scope& conversation, Seq seq, std::size_t each_side) {
  const Rows rows = co_await pool_.run({R"(
      (SELECT seq::text AS number FROM words WHERE scope = $1 AND seq < $2 ORDER BY seq DESC LIMIT $3) UNION ALL
      (SELECT seq::text AS number FROM words WHERE scope = $1 AND seq >= $2 ORDER BY seq LIMIT $3 + 1))",
                                        {id_of(conversation), seq, row_limit(each_side)}});
  std::vector<Seq> numbers;
  numbers.reserve(rows.size());
  for (int row = 0; row < rows.size(); ++row) numbers.push_back(rows.number(row));
  std::ranges::sort(numbers);
  if (!std::ranges::binary_search(numbers, seq)) numbers.clear();
  co_return numbers;
}

Task<> WordIndex::clear(const std::string& bot) {
  const Scope everyone{.bot = bot};
  for (std::optional<Scope> after;;) {
    const std::vector<Scope> page = co_await list_scopes(pool_, everyone, after, scopes_per_transaction, true);
    if (page.empty()) co_return;
    co_await pool_.run({"SELECT forget_words($1)", {ids_of(page)}});
    after = page.back();
  }
}

}  // namespace confab::stores::postgres
