#pragma once

#include <confab/store.hpp>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/keys.hpp"

namespace confab::stores {

/// Logs of records, of which only the newest megabytes are in memory. The rest is in a temporary file that has no
/// name, so it goes with the process, however that ends.
class SpilledLogs {
 public:
  SpilledLogs() = default;
  SpilledLogs(const SpilledLogs&) = delete;
  SpilledLogs& operator=(const SpilledLogs&) = delete;
  ~SpilledLogs();

  /// Numbers must rise within a log.
  void add(const std::string& log, const std::vector<StoredRecord>& records);
  [[nodiscard]] std::vector<StoredRecord> read(const std::string& log, const RecordRange& range) const;
  /// The logs whose names are in `span`.
  void erase(const KeySpan& span);

 private:
  /// Some records, each as its number, its size and its text.
  struct Chunk {
    Seq last = 0;
    /// Empty once it is in the file.
    std::string bytes;
    std::uint64_t offset = 0;
    std::size_t size = 0;
  };

  [[nodiscard]] std::vector<StoredRecord> records_in(const Chunk& chunk, const RecordRange& range) const;
  void spill();

  std::map<std::string, std::vector<Chunk>> logs_;
  std::size_t bytes_in_memory_ = 0;
  int file_ = -1;
  std::uint64_t file_size_ = 0;
};

}  // namespace confab::stores
