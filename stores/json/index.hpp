#pragma once

#include <atomic>
#include <memory>
#include <shared_mutex>
#include <vector>

#include "json/runs.hpp"

namespace confab::stores {

/// A sorted table on disk: a short journal, which is also kept in memory, over a few runs of falling size.
///
/// Reads may come from any thread; writes come one at a time, each after `prepare`. A reader sees it as it was when
/// opened. After a failed write what is in memory counts, and `prepare` makes the disk agree.
class Index {
 public:
  static bool exists(Files& files, const Path& folder);

  /// A writer creates it if need be.
  Index(Files& files, Path folder, Access access);

  std::optional<std::string> get(std::string_view key);
  void scan(const KeySpan& span, const Visit& visit);

  void prepare();
  void commit(const Changes& changes);
  /// In one step, removes the keys in `span` and makes `changes`, which lie outside it.
  void remove(const KeySpan& span, Changes changes);
  /// Leaves no removed or overwritten value in any file. It runs beside the writes.
  void scrub(const AsWrite& as_write);
  /// Shortens the journal, which the next opening has to read.
  void close();

 private:
  /// Returns the run that is missing, if one is.
  std::optional<Path> load(Files::Mode mode);
  [[nodiscard]] std::size_t runs_worth_keeping() const;
  /// Merges what is recent and all but the `kept` oldest runs into one.
  void fold(std::size_t kept);
  /// Makes the table `older` and `newest`, with an empty journal.
  void replace_runs(Runs older, Run newest);
  void remove_unlisted_runs();
  void unpin();

  Files& files_;
  Path folder_;
  std::unique_ptr<File> journal_;
  std::uint64_t journal_end_ = 0;
  bool disk_in_doubt_ = false;
  std::uint64_t last_run_ = 0;
  /// During a scrub: the number of the run that it is writing, and how many of the oldest runs that will replace.
  std::atomic<std::uint64_t> scrubbed_run_ = 0;
  std::atomic<std::size_t> pinned_runs_ = 0;
  /// Of the removed keys that scans have met in large numbers.
  std::atomic<std::uint64_t> stepped_over_bytes_ = 0;

  /// The writing thread reads these without the lock.
  std::shared_mutex changing_;
  Changes recent_;
  std::vector<Run> runs_;
};

}  // namespace confab::stores
