#pragma once

#include <confab/files.hpp>
#include <cstdint>
#include <optional>
#include <vector>

#include "common/folder.hpp"

namespace confab::stores {

/// RocksDB takes the first damage in its write-ahead logs for their end, and drops the rest without a word. That is
/// right only for a torn tail. A commit is written once the one before is durable, so damage that a commit follows is
/// none.
class LogCheck {
 public:
  /// Reads `logs`, oldest first. Throws `store_unreadable` if a commit follows damage within one of them.
  LogCheck(Files& files, const std::vector<Path>& logs);

  /// Whether a log ends in damage and a later one has commits, as is also the case after any crash in a write.
  [[nodiscard]] bool has_doubt() const { return newest_after_damage_ > 0; }
  /// Throws if RocksDB, having replayed up to `sequence`, stopped short of those commits.
  void check_replayed(std::uint64_t sequence) const;

 private:
  struct Damage {
    Path log;
    std::size_t offset = 0;
    /// Of the last commit that starts before it.
    std::uint64_t sequence = 0;
  };

  [[noreturn]] static void refuse(const Damage& damage);

  std::vector<Damage> damages_;
  std::uint64_t newest_after_damage_ = 0;
};

}  // namespace confab::stores
