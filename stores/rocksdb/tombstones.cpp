#include "rocksdb/tombstones.hpp"

#include <rocksdb/experimental.h>
#include <rocksdb/perf_context.h>

#include <string>

namespace confab::stores {
namespace {

/// A walk steps over so many in about half a millisecond.
constexpr std::uint64_t harmless_tombstones = 1024;
constexpr std::uint64_t steps_worth_compacting = 64 * harmless_tombstones;

bool is_compacting(rocksdb::DB& db) {
  using Properties = rocksdb::DB::Properties;
  for (const std::string* name : {&Properties::kNumImmutableMemTable, &Properties::kNumRunningCompactions}) {
    if (std::uint64_t count = 0; db.GetIntProperty(*name, &count) && count > 0) return true;
  }
  return false;
}

}  // namespace

std::uint64_t Tombstones::stepped_over() { return rocksdb::get_perf_context()->internal_delete_skipped_count; }

// Each request takes them one level down, so a few more walks finish the job.
void Tombstones::note_walk(rocksdb::DB& db, std::uint64_t count, const rocksdb::Slice& first,
                           const rocksdb::Slice& last) {
  if (count <= harmless_tombstones) return;
  lost_steps_ += count;
  if (lost_steps_ < steps_worth_compacting || is_compacting(db)) return;
  lost_steps_ = 0;
  // A failure reaches the next write, and costs this read nothing.
  rocksdb::experimental::SuggestCompactRange(&db, &first, &last).PermitUncheckedError();
  rocksdb::FlushOptions in_background;
  in_background.wait = false;
  in_background.allow_write_stall = true;
  db.Flush(in_background).PermitUncheckedError();
}

}  // namespace confab::stores
