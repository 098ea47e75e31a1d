#include "rocksdb/tuning.hpp"

#include <rocksdb/cache.h>
#include <rocksdb/compaction_filter.h>
#include <rocksdb/env.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/table.h>

#include <cstdarg>
#include <memory>

#include "common/keys.hpp"

namespace confab::stores {
namespace {

constexpr std::size_t kib = 1024;
constexpr std::size_t mib = 1024 * kib;

/// Failures reach the caller as errors, so RocksDB's own log would only cost time and space.
class NoLog : public rocksdb::Logger {
 public:
  NoLog() : Logger(rocksdb::NUM_INFO_LOG_LEVELS) {}

  void Logv(const char*, va_list) override {}
  void Logv(rocksdb::InfoLogLevel, const char*, va_list) override {}
};

/// With a filter set, a manual compaction rewrites each file instead of moving it, which scrubbing relies on.
class KeepAll : public rocksdb::CompactionFilter {
 public:
  [[nodiscard]] const char* Name() const override { return "confab.KeepAll"; }
};

/// The memory table remembers where each series was last written, and looks for the next key's place from there.
/// The start of an erased range must be in none: RocksDB 7 keeps ranges in another list, but would use the same hint.
class Series : public rocksdb::SliceTransform {
 public:
  [[nodiscard]] const char* Name() const override { return "confab.Series"; }
  [[nodiscard]] rocksdb::Slice Transform(const rocksdb::Slice& key) const override {
    return series_of(key.ToStringView());
  }
  [[nodiscard]] bool InDomain(const rocksdb::Slice& key) const override { return !Transform(key).empty(); }
};

/// Indexes and filters are read in small parts, through the one cache, so that a large table costs no more memory.
rocksdb::BlockBasedTableOptions table_options() {
  rocksdb::BlockBasedTableOptions table;
  // Room for the blocks of one recall, which reads its matches and then the messages around them.
  table.block_cache = rocksdb::NewLRUCache(4 * mib, 0);
  table.block_size = 16 * kib;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  table.partition_filters = true;
  table.cache_index_and_filter_blocks = true;
  table.format_version = 5;
  return table;
}

}  // namespace

rocksdb::Options tuned_options(bool compression) {
  static const KeepAll keep_all;
  rocksdb::Options options;

  options.write_buffer_size = 2 * mib;
  options.memtable_insert_with_hint_prefix_extractor = std::make_shared<Series>();
  options.writable_file_max_buffer_size = 128 * kib;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table_options()));
  options.max_open_files = 128;
  options.table_cache_numshardbits = 0;

  options.compression = compression ? rocksdb::kLZ4Compression : rocksdb::kNoCompression;
  options.bottommost_compression = compression ? rocksdb::kZSTD : rocksdb::kNoCompression;
  options.bottommost_compression_opts.enabled = true;
  options.bottommost_compression_opts.level = 1;

  // A small first level bounds the compaction that a short run can be left to finish.
  options.level0_file_num_compaction_trigger = 8;
  options.level_compaction_dynamic_level_bytes = true;
  options.max_bytes_for_level_base = 8 * mib;
  options.target_file_size_base = 2 * mib;
  options.target_file_size_multiplier = 2;
  options.max_manifest_file_size = mib;
  options.compaction_filter = &keep_all;
  options.ttl = 0;
  options.periodic_compaction_seconds = 0;

  // Writes are grouped before they get here.
  options.allow_concurrent_memtable_write = false;
  options.enable_write_thread_adaptive_yield = false;

  options.skip_stats_update_on_db_open = true;
  options.skip_checking_sst_file_sizes_on_db_open = true;
  options.max_file_opening_threads = 1;
  options.fail_if_options_file_error = false;
  options.max_bgerror_resume_count = 0;
  options.info_log = std::make_shared<NoLog>();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.db_host_id.clear();
  return options;
}

}  // namespace confab::stores
