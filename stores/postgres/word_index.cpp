#include "postgres/word_index.hpp"

#include <algorithm>
#include <span>
#include <sstream>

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

// GIN gives its matches in no order, and finds them all before it gives the first. So the newest entries are read as a
// sample, which is all of a small history. A word that is very common there is left to the sample. The index is asked
// for some places of each other word, and of the rarest pairs. All are then scored by BM25, with each word
// counted once.
constexpr const char* look_up_words = R"(
    WITH within AS MATERIALIZED (
      SELECT * FROM unnest($1::bytea[], $2::bytea[], $3::bytea[]) AS _(bot, owner, conversation)),
    places AS MATERIALIZED (
      SELECT DISTINCT s.stamp, s.id FROM within w, LATERAL (
        SELECT stamp, id FROM scopes WHERE bot = w.bot AND (owner, conversation) BETWEEN (w.owner, w.conversation)
          AND (coalesce(nullif(w.owner, ''), '\xff'), coalesce(nullif(w.conversation, ''), '\xff')) OFFSET 0) AS s
      ORDER BY s.stamp DESC),
    given AS MATERIALIZED (
      SELECT CASE WHEN $5 = '' THEN '!_' ELSE lexeme_of($5) END::tsquery AS marker,
             CASE WHEN bool_and(owner <> '') THEN string_agg(tag_of(bot, owner), '|') ELSE '!_' END::tsquery AS tags
      FROM within),
    newest AS MATERIALIZED (
      SELECT entry.* FROM places, LATERAL (
        SELECT * FROM words WHERE scope = places.id ORDER BY seq DESC LIMIT 1000) AS entry LIMIT 1000),
    sample AS MATERIALIZED (SELECT newest.* FROM newest, given WHERE lexemes @@ marker),
    terms AS MATERIALIZED (
      SELECT term, (SELECT count(*) FROM sample WHERE lexemes @@ term) AS sampled
      FROM (SELECT DISTINCT lexeme_of(word)::tsquery AS term FROM unnest($4::text[]) AS word) AS _),
    asked AS MATERIALIZED (
      SELECT query, is_single FROM (
        (SELECT term AS query, true AS is_single FROM terms WHERE sampled <= 50 ORDER BY sampled LIMIT 12) UNION ALL
        (SELECT a.term && b.term, false FROM terms a, terms b
         WHERE (a.sampled, a.term) < (b.sampled, b.term) AND b.sampled BETWEEN 1 AND 50
         ORDER BY (a.sampled + 1) * b.sampled LIMIT 3)) AS _
      WHERE (SELECT count(*) FROM newest) = 1000),
    hits AS MATERIALIZED (
      SELECT query, is_single, hit.* FROM asked, given, LATERAL (
        SELECT * FROM words
        WHERE lexemes @@ (query && marker && tags) AND (
          SELECT EXISTS (SELECT FROM within w WHERE w.bot = s.bot AND w.owner IN ('', s.owner)
                                                AND w.conversation IN ('', s.conversation))
          FROM scopes s WHERE s.id = words.scope)
        LIMIT 200) AS hit),
    weights AS MATERIALIZED (
      SELECT term, ln(1 + (SELECT count(*) + 1 FROM sample) / CASE
        WHEN sampled <= 2 AND listed BETWEEN 1 AND 199 THEN listed / 100.0 ELSE sampled + 0.5 END::float) AS weight
      FROM terms, LATERAL (SELECT count(*) AS listed FROM hits WHERE is_single AND query = term) AS _),
    best AS (
      SELECT scope, seq, held / (1.3 + 0.9 * length(lexemes) / (
               SELECT coalesce(avg(length(lexemes)), 20)::float FROM sample)) AS score
      FROM (SELECT DISTINCT ON (scope, seq) * FROM (
              SELECT * FROM sample WHERE lexemes @@ (SELECT string_agg(term::text, '|')::tsquery FROM terms)
              UNION ALL SELECT scope, seq, lexemes FROM hits) AS _) AS entry,
           LATERAL (SELECT sum(weight) AS held FROM weights WHERE lexemes @@ term) AS _
      ORDER BY score DESC, seq DESC, scope LIMIT $6)
    SELECT s.bot, s.owner, s.conversation, best.seq::text, array_to_string(
      ARRAY(SELECT seq FROM words WHERE scope = best.scope AND seq < best.seq ORDER BY seq DESC LIMIT $7) ||
      ARRAY(SELECT seq FROM words WHERE scope = best.scope AND seq >= best.seq ORDER BY seq LIMIT $7 + 1), ' ')
    FROM best JOIN scopes s ON s.id = best.scope ORDER BY score DESC, best.seq DESC, best.scope)";

/// The bots, the owners and the conversations, and then the words.
std::vector<Parameter> parameters_for(const std::vector<Scope>& within, const std::vector<std::string>& words) {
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
  return {bots, owners, conversations, wanted};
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
  Query query{"SELECT * FROM find_words($1, $2, $3, $4, $5, $6)", parameters_for(within, words)};
  query.parameters.insert(query.parameters.end(), {std::uint64_t{match == Match::all}, row_limit(limit)});
  const Rows rows = co_await pool_.run(std::move(query));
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

Task<std::vector<SearchIndex::Found>> WordIndex::look_up(const Lookup& lookup) {
  Query query{look_up_words, parameters_for(lookup.within, lookup.words)};
  query.needs_bitmaps = true;
  query.parameters.insert(query.parameters.end(),
                          {lookup.marker, row_limit(lookup.limit), row_limit(lookup.each_side)});
  const Rows rows = co_await pool_.run(std::move(query));
  std::vector<Found> found(rows.size());
  for (int row = 0; row < rows.size(); ++row) {
    found[row].match = {scope_in(rows, row), rows.number(row, 3)};
    std::istringstream numbers(rows.bytes(row, 4));
    for (Seq seq = 0; numbers >> seq;) found[row].around.push_back(seq);
    std::ranges::sort(found[row].around);
  }
  co_return found;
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
