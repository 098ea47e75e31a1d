#pragma once

#include <rocksdb/db.h>

#include <atomic>
#include <cstdint>

namespace confab::stores {

/// A removed key slows each walk across it, until a compaction takes its tombstone down to its value. RocksDB compacts
/// only as it is written to, so this asks for compactions once walks have lost about the time that one takes.
class Tombstones {
 public:
  /// How many the calling thread has stepped over so far.
  static std::uint64_t stepped_over();

  /// Tells of a walk that stepped over `count` between two keys. For any thread, and it waits for no compaction.
  void note_walk(rocksdb::DB& db, std::uint64_t count, const rocksdb::Slice& first, const rocksdb::Slice& last);

 private:
  std::atomic<std::uint64_t> lost_steps_ = 0;
};

}  // namespace confab::stores
