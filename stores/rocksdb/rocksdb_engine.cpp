#include "rocksdb/rocksdb_engine.hpp"

#include <rocksdb/write_batch.h>

#include "rocksdb/database.hpp"
#include "rocksdb/recent_values.hpp"
#include "rocksdb/tombstones.hpp"

namespace confab::stores {
namespace {

class RocksdbEngine : public Engine {
 public:
  RocksdbEngine(Files& files, Folder folder, bool compression)
      : can_write_(folder.access == Access::write), database_(files, std::move(folder), compression) {}

  std::optional<std::string> get(const std::string& key) override {
    std::optional<std::string> value(std::in_place);
    database_.read([&](rocksdb::DB& db) {
      rocksdb::Status status = db.Get({}, key, &*value);
      if (!status.IsNotFound()) return status;
      value.reset();
      return rocksdb::Status::OK();
    });
    return value;
  }

  void scan(const KeySpan& span, const Visit& visit) override { walk(span, Direction::forward, visit); }

  std::vector<StoredRecord> read(const Scope& conversation, const RecordRange& range) override {
    Page<StoredRecord> page(range.limit);
    if (range.from == range.to) {
      // An iterator would look into every file that might hold it.
      if (auto json = get(record_key(conversation, range.from))) page.add({range.from, std::move(*json)}, 0);
      return page.take();
    }
    walk(KeySpan::of_records(conversation, range.from, range.to), range.direction,
         [&](std::string_view key, std::string_view json) {
           return page.add({seq_of(key), std::string(json)}, json.size());
         });
    return page.take();
  }

  void prepare() override {
    batch_.Clear();
    database_.recover();
  }

  std::optional<std::string> get_to_write(const std::string& key) override {
    const auto* known = recent_.find(key);
    return known != nullptr ? *known : get(key);
  }

  void stage(const Append& append) override {
    std::size_t bytes = 0;
    for (const StoredRecord& record : append.records) bytes += record.json.size();
    // All other writes wait for this one, and the batch would copy it again on growing.
    if (bytes > max_kept_bytes && batch_.Count() == 0) batch_ = rocksdb::WriteBatch(bytes + max_kept_bytes);
    std::string key = record_key(append.conversation, 0);
    for (const StoredRecord& record : append.records) {
      renumber(key, record.seq);
      batch_.Put(key, record.json);
    }
  }

  void commit(const Changes& changes) override {
    for (const auto& [key, value] : changes) {
      if (is_bot_key(key)) {
        // A bot's keys are queues, such as its open turns. Ordinary tombstones would pile up there, one for each
        // conversation, and slow every listing. This kind vanishes with its value, but must pair with exactly one.
        if (get_to_write(key)) batch_.SingleDelete(key);
      } else if (!value) {
        batch_.Delete(key);
      }
      if (value) batch_.Put(key, *value);
    }
    try {
      database_.write(batch_);
      for (const auto& [key, value] : changes) recent_.set(key, value);
    } catch (...) {
      // The write may have landed.
      recent_.clear();
      throw;
    }
    // The buffer is kept for the next commit, unless a huge message has stretched it.
    if (batch_.GetDataSize() > max_kept_bytes) batch_ = rocksdb::WriteBatch();
  }

  [[nodiscard]] Duration longest_wait_to_share() const override { return Duration(5); }

  void erase_records(const Scope& conversation, Seq from, Seq to, const AsWrite& as_write) override {
    as_write([&] { remove(KeySpan::of_records(conversation, from, to)); });
  }
  void erase(const Scope& scope, const AsWrite& as_write) override {
    as_write([&] { remove(KeySpan::starting_with(subtree_prefix(scope))); });
  }
  void scrub(const AsWrite& as_write) override { database_.scrub(as_write); }
  void close() override { database_.close(); }

 private:
  static constexpr std::size_t max_kept_bytes = std::size_t{1} << 20;

  void walk(const KeySpan& span, Direction direction, const Visit& visit) {
    const rocksdb::Slice from(span.from);
    const rocksdb::Slice below(span.below);
    rocksdb::ReadOptions bounded;
    bounded.iterate_lower_bound = &from;
    bounded.iterate_upper_bound = &below;
    const bool forward = direction == Direction::forward;
    database_.read([&](rocksdb::DB& db) {
      const std::uint64_t before = Tombstones::stepped_over();
      const std::unique_ptr<rocksdb::Iterator> entry(db.NewIterator(bounded));
      forward ? entry->SeekToFirst() : entry->SeekToLast();
      while (entry->Valid() && visit(entry->key().ToStringView(), entry->value().ToStringView())) {
        forward ? entry->Next() : entry->Prev();
      }
      const rocksdb::Slice reached = entry->Valid() ? entry->key() : (forward ? below : from);
      if (can_write_ && entry->status().ok())
        tombstones_.note_walk(db, Tombstones::stepped_over() - before, forward ? from : reached,
                              forward ? reached : below);
      return entry->status();
    });
  }

  void remove(const KeySpan& span) {
    bool is_empty = true;
    scan(span, [&](std::string_view, std::string_view) { return is_empty = false; });
    if (is_empty) return;
    recent_.clear();
    batch_.DeleteRange(span.from, span.below);
    database_.write(batch_);
    // Each read sorts the erased ranges that are still in memory.
    constexpr int ranges_per_flush = 256;
    if (++erased_ranges_ % ranges_per_flush == 0) database_.start_flush();
  }

  bool can_write_;
  Database database_;
  Tombstones tombstones_;
  rocksdb::WriteBatch batch_;
  RecentValues recent_;
  std::uint64_t erased_ranges_ = 0;
};

}  // namespace

std::unique_ptr<Engine> open_rocksdb_engine(Files& files, Folder folder, bool compression) {
  if (folder.access == Access::read && !Database::exists(files, folder)) return nullptr;
  return std::make_unique<RocksdbEngine>(files, std::move(folder), compression);
}

}  // namespace confab::stores
