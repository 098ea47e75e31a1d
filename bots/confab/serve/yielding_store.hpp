#pragma once

#include <confab/store.hpp>
#include <functional>

namespace confab::serve {

/// Another store, but for refusing to claim a conversation while `must_yield` says so.
class YieldingStore : public Store {
 public:
  YieldingStore(Store& store, std::function<bool(const Scope& conversation)> must_yield)
      : store_(store), must_yield_(std::move(must_yield)) {}

  Task<std::unique_ptr<Claim>> claim(const Scope& scope, const std::string& job) override {
    if (job.empty() && must_yield_(scope)) co_return nullptr;
    co_return co_await store_.claim(scope, job);
  }

  Task<> append(const Append& append) override { return store_.append(append); }
  Task<Seq> revision(const Scope& conversation) override { return store_.revision(conversation); }
  Task<std::vector<StoredRecord>> read(const Scope& conversation, RecordRange range) override {
    return store_.read(conversation, range);
  }
  Task<bool> write_state(const std::vector<StateWrite>& writes) override { return store_.write_state(writes); }
  Task<std::optional<std::string>> read_state(const Scope& scope, const std::string& key) override {
    return store_.read_state(scope, key);
  }
  Task<std::vector<StateEntry>> list_state(const Scope& scope, const KeyRange& range) override {
    return store_.list_state(scope, range);
  }
  Task<std::vector<Scope>> list(const Scope& within, const std::optional<Scope>& after, std::size_t limit) override {
    return store_.list(within, after, limit);
  }
  Task<> erase_records(const Scope& conversation, Seq from, Seq to) override {
    return store_.erase_records(conversation, from, to);
  }
  Task<> erase(const Scope& scope) override { return store_.erase(scope); }
  Task<> scrub() override { return store_.scrub(); }
  Task<std::optional<std::string>> holder(const Scope& scope, const std::string& job) override {
    return store_.holder(scope, job);
  }
  [[nodiscard]] bool is_shared() const override { return store_.is_shared(); }
  [[nodiscard]] SearchIndex* search_index() override { return store_.search_index(); }
  Task<> close() override { return store_.close(); }

 private:
  Store& store_;
  std::function<bool(const Scope&)> must_yield_;
};

}  // namespace confab::serve
