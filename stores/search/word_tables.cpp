#include "search/word_tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <limits>

namespace confab::stores {
namespace {

using sqlite::Failure;
using sqlite::Statement;
using sqlite::Transaction;

/// Covers the tables, and how the framework splits and folds words.
constexpr std::uint64_t version = 2;

/// An entry's id is its owner's and then a counter of this many bits, so that an owner's postings lie together.
constexpr unsigned counter_bits = 36;

constexpr const char* tables = R"(
  CREATE TABLE owners (id INTEGER PRIMARY KEY, bot TEXT, owner TEXT, entries INTEGER, words INTEGER,
                       UNIQUE (bot, owner));
  CREATE TABLE conversations (id INTEGER PRIMARY KEY, bot TEXT, owner TEXT, name TEXT, through INTEGER,
                              UNIQUE (bot, owner, name));
  CREATE TABLE messages (id INTEGER PRIMARY KEY, conversation INTEGER, seq INTEGER, UNIQUE (conversation, seq));
  CREATE TABLE unfinished_erasures (id INTEGER PRIMARY KEY);
  CREATE VIRTUAL TABLE words USING fts5(text, tokenize = "porter ascii tokenchars '_'");)";

constexpr std::string_view read_progress =
    "SELECT id, through FROM conversations WHERE bot = ? AND owner = ? AND name = ?";

/// A condition on `conversations`, whose parameters `bind_scope` fills.
std::string_view condition_for(const Scope& scope) {
  if (scope.owner.empty()) return "bot = ?";
  return scope.conversation.empty() ? "bot = ? AND owner = ?" : "bot = ? AND owner = ? AND name = ?";
}

void bind_scope(Statement& statement, const Scope& scope) {
  statement.bind(scope.bot);
  if (!scope.owner.empty()) statement.bind(scope.owner);
  if (!scope.conversation.empty()) statement.bind(scope.conversation);
}

/// In quotes a word is never an operator, and by the index's contract it holds no quote itself.
std::string expression_for(std::span<const std::string> words, Match match) {
  return fmt::format("\"{}\"", fmt::join(words, match == Match::all ? "\" AND \"" : "\" OR \""));
}

SearchIndex::Place place_in(const Statement& row) {
  return {{row.bytes(0), row.bytes(1), row.bytes(2)}, row.number(3)};
}

std::uint64_t version_of(sqlite::Connection& connection) {
  Statement statement = connection.prepare("PRAGMA user_version");
  return statement.next() ? statement.number(0) : 0;
}

}  // namespace

WordTables::WordTables(const std::string& path) : connection_(path) {
  if (version_of(connection_) == 0) {
    Transaction transaction(connection_);
    if (version_of(connection_) == 0) {
      connection_.execute(fmt::format("{} PRAGMA user_version = {}", tables, version).c_str());
    }
    transaction.commit();
  }
  if (version_of(connection_) != version) throw Failure(Failure::Cause::damage, "it is from another release");
}

std::vector<Seq> WordTables::progress(std::span<const Scope> conversations) {
  Statement known = connection_.kept(read_progress);
  std::vector<Seq> result;
  result.reserve(conversations.size());
  for (const Scope& scope : conversations) {
    result.push_back(known.with(scope.bot, scope.owner, scope.conversation).next() ? known.number(1) : 0);
  }
  return result;
}

bool WordTables::add(const std::vector<SearchIndex::Update>& updates, const std::function<bool()>& is_current) {
  Transaction transaction(connection_);
  if (!is_current()) return false;
  Statement known = connection_.kept(read_progress);
  Statement advance = connection_.kept("REPLACE INTO conversations VALUES (nullif(?, 0), ?, ?, ?, ?)");
  Statement add_message = connection_.kept("INSERT INTO messages VALUES (?, ?, ?)");
  Statement add_words = connection_.kept("INSERT INTO words (rowid, text) VALUES (?, ? || ' _' || ?)");
  bool took_all = true;
  for (const SearchIndex::Update& update : updates) {
    const Scope& scope = update.conversation;
    const bool is_known = known.with(scope.bot, scope.owner, scope.conversation).next();
    const std::uint64_t known_id = is_known ? known.number(0) : 0;
    const Seq through = is_known ? known.number(1) : 0;
    if (is_known) known.run();
    if (through != update.follows) {
      took_all = false;
      continue;
    }
    advance.with(known_id, scope.bot, scope.owner, scope.conversation, update.through).run();
    const std::uint64_t id = connection_.last_row();
    if (update.retracted_from) remove_entries(scope, *update.retracted_from, last_seq);
    std::uint64_t entry_id = update.entries.empty() ? 0 : allot_ids(scope, update.entries);
    for (const SearchIndex::Entry& entry : update.entries) {
      add_message.with(entry_id, id, entry.seq).run();
      add_words.with(entry_id++, entry.words, id).run();
    }
  }
  transaction.commit();
  return took_all;
}

std::uint64_t WordTables::allot_ids(const Scope& conversation, const std::vector<SearchIndex::Entry>& entries) {
  std::uint64_t words = 0;
  for (const SearchIndex::Entry& entry : entries) words += std::ranges::count(entry.words, ' ') + 1;
  Statement count = connection_.kept(R"(
      INSERT INTO owners VALUES (NULL, ?1, ?2, ?3, ?4)
      ON CONFLICT (bot, owner) DO UPDATE SET entries = entries + ?3, words = words + ?4)");
  count.with(conversation.bot, conversation.owner, entries.size(), words).run();
  Statement owner = connection_.kept("SELECT id, entries FROM owners WHERE bot = ? AND owner = ?");
  owner.with(conversation.bot, conversation.owner).next();
  return (owner.number(0) << counter_bits) + owner.number(1) - entries.size();
}

std::optional<std::vector<Stretch>> WordTables::stretches_of(const std::vector<Scope>& within) {
  constexpr std::size_t most_of_a_bot = 8;
  std::vector<Stretch> stretches;
  for (const Scope& scope : within) {
    const Scope owner{scope.bot, scope.owner};
    Statement owners = connection_.kept(fmt::format(R"(
        SELECT (SELECT id FROM messages WHERE id >= owners.id << {0} ORDER BY id LIMIT 1), (id << {0}) + entries - 1,
               entries, words FROM owners WHERE {1})",
                                                    counter_bits, condition_for(owner)));
    bind_scope(owners, owner);
    for (std::size_t count = 0; owners.next(); ++count) {
      if (count == most_of_a_bot) return std::nullopt;
      Stretch stretch{.first = owners.number(0), .last = owners.number(1)};
      stretch.mean_length = static_cast<double>(owners.number(3)) / static_cast<double>(owners.number(2));
      if (!scope.conversation.empty()) {
        // Ids rise with the numbers within a conversation.
        Statement own = connection_.kept(R"(
            SELECT id, (SELECT id FROM messages WHERE conversation = conversations.id ORDER BY seq LIMIT 1),
                   (SELECT id FROM messages WHERE conversation = conversations.id ORDER BY seq DESC LIMIT 1)
            FROM conversations WHERE bot = ? AND owner = ? AND name = ?)");
        if (!own.with(scope.bot, scope.owner, scope.conversation).next()) continue;
        stretch = {own.number(1), own.number(2), {fmt::format("_{}", own.number(0))}, stretch.mean_length};
      }
      if (stretch.first != 0 && stretch.first <= stretch.last) stretches.push_back(std::move(stretch));
    }
  }
  return stretches;
}

std::vector<SearchIndex::Place> WordTables::find(const std::vector<Scope>& within,
                                                 const std::vector<std::string>& words, Match match,
                                                 std::size_t limit) {
  const Transaction snapshot(connection_, Transaction::Kind::reads);
  return rank_all(within, words, match, "", limit);
}

std::vector<SearchIndex::Place> WordTables::rank_all(const std::vector<Scope>& within,
                                                     const std::vector<std::string>& words, Match match,
                                                     const std::string& marker, std::size_t limit) {
  std::uint64_t first = 0;
  std::uint64_t last = std::numeric_limits<std::uint64_t>::max();
  if (const std::optional<std::vector<Stretch>> stretches = stretches_of(within)) {
    if (stretches->empty()) return {};
    first = std::ranges::min(*stretches, {}, &Stretch::first).first;
    last = std::ranges::max(*stretches, {}, &Stretch::last).last;
  }
  const auto is_rare = [&](const std::string& word) {
    const std::string expression = expression_for({&word, 1}, Match::all);
    Statement beyond =
        connection_.kept("SELECT 1 FROM words WHERE words MATCH ? AND rowid BETWEEN ? AND ? LIMIT 1 OFFSET 50000");
    return !beyond.with(expression, first, last).next();
  };
  const auto best_matches = [&](std::span<const std::string> wanted) {
    std::string expression = expression_for(wanted, match);
    if (!marker.empty()) expression = fmt::format("({}) AND \"{}\"", expression, marker);
    std::vector<std::string_view> conditions(within.size());
    std::ranges::transform(within, conditions.begin(), condition_for);
    // CROSS JOIN keeps this order, so that the cost follows the number of matches.
    Statement found = connection_.prepare(fmt::format(R"(
        SELECT bot, owner, name, seq FROM words
        CROSS JOIN messages ON messages.id = words.rowid CROSS JOIN conversations ON conversations.id = conversation
        WHERE words MATCH ? AND words.rowid BETWEEN ? AND ? AND ({}) ORDER BY bm25(words), messages.id DESC LIMIT ?)",
                                                      fmt::join(conditions, " OR ")));
    found.with(expression, first, last);
    for (const Scope& scope : within) bind_scope(found, scope);
    found.bind(limit);
    std::vector<SearchIndex::Place> places;
    while (found.next()) places.push_back(place_in(found));
    return places;
  };
  if (match == Match::any && words.size() > 1) {
    // Words such as "the" hardly change the order, but ranking all that hold them takes as long as the store is large.
    std::vector<std::string> rare;
    std::ranges::copy_if(words, std::back_inserter(rare), is_rare);
    if (!rare.empty() && rare.size() < words.size()) {
      std::vector<SearchIndex::Place> places = best_matches(rare);
      if (!places.empty()) return places;
    }
  }
  return best_matches(words);
}

std::vector<SearchIndex::Found> WordTables::look_up(const SearchIndex::Lookup& lookup) {
  const Transaction snapshot(connection_, Transaction::Kind::reads);
  std::vector<SearchIndex::Place> places;
  if (std::optional<std::vector<Stretch>> stretches = stretches_of(lookup.within)) {
    for (Stretch& stretch : *stretches) {
      if (!lookup.marker.empty()) stretch.required.push_back(lookup.marker);
    }
    Statement place = connection_.kept(
        "SELECT bot, owner, name, seq FROM messages JOIN conversations ON conversations.id = conversation "
        "WHERE messages.id = ?");
    for (const std::uint64_t id : quick_matches(connection_, *stretches, lookup.words, lookup.limit)) {
      if (place.with(id).next()) places.push_back(place_in(place));
    }
  } else {
    places = rank_all(lookup.within, lookup.words, Match::any, lookup.marker, lookup.limit);
  }
  std::vector<SearchIndex::Found> found;
  found.reserve(places.size());
  for (const SearchIndex::Place& place : places)
    found.push_back({place, around(place.conversation, place.seq, lookup.each_side)});
  return found;
}

std::vector<Seq> WordTables::around(const Scope& conversation, Seq seq, std::size_t each_side) {
  Statement found = connection_.kept(R"(
      WITH own AS NOT MATERIALIZED (SELECT seq FROM messages WHERE conversation =
                                    (SELECT id FROM conversations WHERE bot = ?1 AND owner = ?2 AND name = ?3))
      SELECT * FROM (SELECT seq FROM own WHERE seq < ?4 ORDER BY seq DESC LIMIT ?5) UNION ALL
      SELECT * FROM (SELECT seq FROM own WHERE seq >= ?4 ORDER BY seq LIMIT ?5 + 1) ORDER BY seq)");
  found.with(conversation.bot, conversation.owner, conversation.conversation, seq, each_side);
  std::vector<Seq> numbers;
  while (found.next()) numbers.push_back(found.number(0));
  if (!std::ranges::binary_search(numbers, seq)) numbers.clear();
  return numbers;
}

void WordTables::remove_entries(const Scope& scope, Seq from, Seq to) {
  const std::string chosen =
      fmt::format("FROM messages WHERE seq BETWEEN ? AND ? AND conversation IN (SELECT id FROM conversations WHERE {})",
                  condition_for(scope));
  for (const std::string& sql : {"DELETE FROM words WHERE rowid IN (SELECT id " + chosen + ")", "DELETE " + chosen}) {
    Statement removal = connection_.prepare(sql);
    bind_scope(removal.with(from, to), scope);
    removal.run();
  }
}

bool WordTables::begin_erasure() {
  connection_.execute(
      "PRAGMA synchronous = FULL; INSERT INTO unfinished_erasures DEFAULT VALUES; PRAGMA synchronous = NORMAL");
  return connection_.last_row() > 1;
}

void WordTables::end_erasure() { connection_.execute("DELETE FROM unfinished_erasures"); }

void WordTables::erase(const Scope& scope) {
  Transaction transaction(connection_);
  remove_entries(scope, 0, last_seq);
  Statement removal = connection_.prepare(fmt::format("DELETE FROM conversations WHERE {}", condition_for(scope)));
  bind_scope(removal, scope);
  removal.run();
  const Scope owner{scope.bot, scope.owner};
  Statement unused =
      connection_.prepare(fmt::format("DELETE FROM owners WHERE {} AND NOT EXISTS (SELECT 1 FROM conversations WHERE "
                                      "bot = owners.bot AND owner = owners.owner)",
                                      condition_for(owner)));
  bind_scope(unused, owner);
  unused.run();
  transaction.commit();
}

void WordTables::erase_entries(const Scope& conversation, Seq from, Seq to) {
  Transaction transaction(connection_);
  remove_entries(conversation, from, to);
  transaction.commit();
}

void WordTables::copy_without_traces(const std::string& scratch, const std::string& copy,
                                     std::function<void()> sync_copy) {
  connection_.execute("PRAGMA synchronous = OFF");
  connection_.go_gently();
  connection_.prepare("VACUUM INTO ?").with(scratch).run();
  // FTS5 deletes by adding a marker that repeats the word. Merging all its segments drops both.
  sqlite::Connection merged(scratch, sqlite::Connection::Use::scratch);
  merged.go_gently();
  merged.execute("INSERT INTO words (words) VALUES ('optimize')");
  merged.go_gently(std::move(sync_copy));
  merged.prepare("VACUUM INTO ?").with(copy).run();
}

}  // namespace confab::stores
