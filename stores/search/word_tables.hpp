#pragma once

#include <confab/search.hpp>
#include <functional>
#include <optional>
#include <span>

#include "search/quick_matches.hpp"
#include "search/sqlite.hpp"

namespace confab::stores {

/// The index's tables in one SQLite database; docs/formats/rocksdb-store.md describes them.
/// Calls block, come one at a time, and throw `sqlite::Failure`. Other processes may use the same file.
class WordTables {
 public:
  explicit WordTables(const std::string& path);

  [[nodiscard]] bool has_moved() const { return connection_.has_moved(); }

  /// How far each conversation is indexed.
  std::vector<Seq> progress(std::span<const Scope> conversations);
  /// As `SearchIndex::add`. It does nothing unless `is_current`, which is asked while no other process can write.
  bool add(const std::vector<SearchIndex::Update>& updates, const std::function<bool()>& is_current);
  std::vector<SearchIndex::Place> find(const std::vector<Scope>& within, const std::vector<std::string>& words,
                                       Match match, std::size_t limit);
  std::vector<Seq> around(const Scope& conversation, Seq seq, std::size_t each_side);
  std::vector<SearchIndex::Found> look_up(const SearchIndex::Lookup& lookup);

  /// Durably notes that an erasure is under way, and returns whether an earlier one never ended.
  bool begin_erasure();
  void end_erasure();
  void erase(const Scope& scope);
  void erase_entries(const Scope& conversation, Seq from, Seq to);
  /// Makes the empty file `copy` a database with the same entries, and no trace of erased ones. It needs the
  /// empty file `scratch`, and calls `sync_copy` often. Others may write meanwhile. Use this object for nothing else
  /// after.
  void copy_without_traces(const std::string& scratch, const std::string& copy, std::function<void()> sync_copy);

 private:
  /// Nothing if they are too many to be searched one by one.
  std::optional<std::vector<Stretch>> stretches_of(const std::vector<Scope>& within);
  std::vector<SearchIndex::Place> rank_all(const std::vector<Scope>& within, const std::vector<std::string>& words,
                                           Match match, const std::string& marker, std::size_t limit);
  /// Counts the entries in, and gives the first one's id.
  std::uint64_t allot_ids(const Scope& conversation, const std::vector<SearchIndex::Entry>& entries);
  void remove_entries(const Scope& scope, Seq from, Seq to);

  sqlite::Connection connection_;
};

}  // namespace confab::stores
