#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <mutex>
#include <string>

namespace confab::stores {

/// What has been added to write-ahead logs since the last write that succeeded. After a failure that may be readable
/// and yet not on the disk, so this process never replays it. A failed commit thus stays absent for as long as it runs.
class DoubtfulTails {
 public:
  void note_write(const std::string& log, std::uint64_t offset) {
    const std::scoped_lock guard(mutex_);
    starts_.try_emplace(log, offset);
  }

  /// All that was written is either durable, or in a log that is no longer needed.
  void settle() {
    const std::scoped_lock guard(mutex_);
    starts_.clear();
  }

  std::uint64_t sound_bytes(const std::string& file) {
    const std::scoped_lock guard(mutex_);
    const auto found = starts_.find(file);
    return found == starts_.end() ? std::numeric_limits<std::uint64_t>::max() : found->second;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::uint64_t> starts_;
};

}  // namespace confab::stores
