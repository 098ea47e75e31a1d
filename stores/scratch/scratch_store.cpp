#include <confab_stores/stores.hpp>
#include <iterator>

#include "common/embedded_store.hpp"
#include "memory/memory_engine.hpp"
#include "scratch/spilled_logs.hpp"

namespace confab {
namespace stores {
namespace {

/// The memory engine, but for its records.
class ScratchEngine : public Engine {
 public:
  std::optional<std::string> get(const std::string& key) override { return table_->get(key); }
  void scan(const KeySpan& span, const Visit& visit) override { table_->scan(span, visit); }
  std::vector<StoredRecord> read(const Scope& conversation, const RecordRange& range) override {
    return logs_.read(scope_prefix(conversation), range);
  }

  void prepare() override { staged_.clear(); }
  void stage(const Append& append) override { staged_.push_back(&append); }
  void commit(const Changes& changes) override {
    for (const Append* append : staged_) logs_.add(scope_prefix(append->conversation), append->records);
    table_->commit(changes);
  }

  void erase_records(const Scope& conversation, Seq from, Seq to, const AsWrite&) override {
    const std::string log = scope_prefix(conversation);
    std::vector<StoredRecord> kept;
    for (RecordRange unread;;) {
      std::vector<StoredRecord> page = logs_.read(log, unread);
      if (page.empty()) break;
      unread.from = page.back().seq + 1;
      std::erase_if(page, [=](const StoredRecord& record) { return record.seq >= from && record.seq <= to; });
      std::ranges::move(page, std::back_inserter(kept));
    }
    logs_.erase({log, just_after(log)});
    logs_.add(log, kept);
  }
  void erase(const Scope& scope, const AsWrite& as_write) override {
    logs_.erase(KeySpan::starting_with(subtree_prefix(scope)));
    table_->erase(scope, as_write);
  }
  void scrub(const AsWrite&) override {}
  void close() override {}

 private:
  std::unique_ptr<Engine> table_ = make_memory_engine();
  SpilledLogs logs_;
  std::vector<const Append*> staged_;
};

}  // namespace
}  // namespace stores

std::unique_ptr<Store> make_scratch_store() {
  return stores::make_embedded_store(std::make_unique<stores::ScratchEngine>(), Access::write, nullptr,
                                     std::make_unique<stores::IndexFile>(stores::IndexFile::Unnamed{}));
}

}  // namespace confab
