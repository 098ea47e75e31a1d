#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "common/folder.hpp"
#include "search/word_tables.hpp"

namespace confab::stores {

/// Where an embedded store's index is, and what becomes of it when it is damaged, removed or out of reach.
/// Calls block, and may come from several threads. Nothing is opened or created until the first `use`.
class IndexFile {
 public:
  /// It may be kept and made again on a copy, so it owns what it uses.
  using Change = std::function<void(WordTables&)>;

  /// An index in memory.
  IndexFile() = default;
  /// As one in memory, but what does not fit in a few megabytes goes to a temporary file that has no name.
  struct Unnamed {};
  explicit IndexFile(Unnamed /*tag*/) : is_unnamed_(true) {}
  /// A reader must make this before it opens its engine.
  IndexFile(Files& files, const Folder& folder);

  /// Throws `store_conflict` if it finds that the index must start again, which the next call does.
  void use(const std::function<void(WordTables&)>& work);
  /// As `SearchIndex::add`.
  bool add(const std::vector<SearchIndex::Update>& updates);

  /// Erases from the log and then from the index, if there is one. An index that cannot follow is removed, and so is
  /// one that a crash left between the two steps.
  void erase(const std::function<void()>& from_log, const Change& from_index);
  /// Replaces the file with a copy that has no trace of what was erased. Other calls go on while that is made.
  void scrub();
  void discard();
  void close();

  /// A stamp for `SearchIndex::Lag`.
  [[nodiscard]] std::uint64_t erasures() const { return erasures_; }
  /// Counts the times that the index has started again.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }

 private:
  WordTables& open();
  void let_go();
  void remove_files();
  bool remove_database(std::string_view name);
  void change_or_remove(const Change& change);
  void write_copy();
  void catch_up(WordTables& copy, std::unique_lock<std::mutex>& lock);
  void adopt_copy(std::unique_lock<std::mutex>& lock);
  [[noreturn]] void move_to_memory();
  [[nodiscard]] bool is_on_disk() const;
  void change_erasure_mark();
  [[nodiscard]] std::string read_erasure_mark() const;

  Files* files_ = nullptr;
  Path folder_;
  /// A reader sees the store as it was when it opened it. Once the writer has changed this mark, what the reader sees
  /// may have been erased, and must not reach the file.
  std::optional<std::string> erasure_mark_;

  std::mutex mutex_;
  std::optional<WordTables> tables_;
  bool is_in_memory_ = true;
  bool is_unnamed_ = false;
  /// While a scrub's copy is being made: the changes that it may lack.
  std::optional<std::vector<Change>> missed_by_copy_;
  std::atomic<std::uint64_t> erasures_ = 0;
  std::atomic<std::uint64_t> generation_ = 0;
};

}  // namespace confab::stores
