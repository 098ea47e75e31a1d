#pragma once

#include <confab/store.hpp>

namespace confab::testing {

/// Passes everything on to another store.
class ForwardingStore : public Store {
 public:
  explicit ForwardingStore(Store& real) : real_(real) {}

  Task<> append(const Append& append) override { return real_.append(append); }
  Task<Seq> revision(const Scope& conversation) override { return real_.revision(conversation); }
  Task<std::vector<StoredRecord>> read(const Scope& conversation, RecordRange range) override {
    return real_.read(conversation, range);
  }
  Task<bool> write_state(const std::vector<StateWrite>& writes) override { return real_.write_state(writes); }
  Task<std::optional<std::string>> read_state(const Scope& scope, const std::string& key) override {
    return real_.read_state(scope, key);
  }
  Task<std::vector<StateEntry>> list_state(const Scope& scope, const KeyRange& range) override {
    return real_.list_state(scope, range);
  }
  Task<std::vector<Scope>> list(const Scope& within, const std::optional<Scope>& after, std::size_t limit) override {
    return real_.list(within, after, limit);
  }
  Task<> erase_records(const Scope& scope, Seq from, Seq to) override { return real_.erase_records(scope, from, to); }
  Task<> erase(const Scope& scope) override { return real_.erase(scope); }
  Task<> scrub() override { return real_.scrub(); }
  Task<std::unique_ptr<Claim>> claim(const Scope& scope, const std::string& job) override {
    return real_.claim(scope, job);
  }

  Task<> close() override { return real_.close(); }

 protected:
  Store& real_;
};

}  // namespace confab::testing
