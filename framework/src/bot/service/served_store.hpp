#pragma once

#include <algorithm>
#include <confab/environment.hpp>
#include <confab/store.hpp>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <set>

namespace confab {

/// A store as the bots of a server see it. It keeps unstored conversations and their files in memory, and counts as
/// shared while a command writes through it.
class ServedStore : public Store {
 public:
  /// Keeps the store shared for as long as it lives.
  class Sharing {
   public:
    explicit Sharing(ServedStore& store);
    Sharing(const Sharing&) = delete;
    Sharing& operator=(const Sharing&) = delete;
    ~Sharing() { --store_.sharers_; }

   private:
    ServedStore& store_;
  };

  /// `workers`, if given, copy large records.
  ServedStore(std::unique_ptr<Store> durable, std::unique_ptr<Store> memory, std::string unstored_prefix,
              Workers* workers = nullptr);

  /// `let_go` is to give up the claims that nobody is using.
  void when_shared(std::function<void()> let_go) { when_shared_.push_back(std::move(let_go)); }

  Task<> append(const Append& append) override;
  Task<Seq> revision(const Scope& conversation) override { return home_of(conversation).revision(conversation); }
  Task<std::vector<StoredRecord>> read(const Scope& conversation, RecordRange range) override {
    return home_of(conversation).read(conversation, range);
  }
  Task<std::vector<std::vector<StoredRecord>>> read_each(const std::vector<RecordRead>& reads) override {
    const auto is_in_memory = [this](const RecordRead& read) { return is_unstored(read.conversation); };
    return std::ranges::any_of(reads, is_in_memory) ? Store::read_each(reads) : durable_->read_each(reads);
  }
  Task<bool> write_state(const std::vector<StateWrite>& writes) override;
  Task<std::optional<std::string>> read_state(const Scope& scope, const std::string& key) override {
    return home_of(scope).read_state(scope, key);
  }
  Task<std::vector<StateEntry>> list_state(const Scope& scope, const KeyRange& range) override {
    return home_of(scope).list_state(scope, range);
  }
  Task<std::vector<Scope>> list(const Scope& within, const std::optional<Scope>& after, std::size_t limit) override {
    return home_of(within).list(within, after, limit);
  }
  Task<> erase_records(const Scope& conversation, Seq from, Seq to) override {
    return home_of(conversation).erase_records(conversation, from, to);
  }
  /// An unstored conversation takes its files along.
  Task<> erase(const Scope& scope) override {
    return is_unstored(scope) ? erase_unstored(scope) : durable_->erase(scope);
  }
  Task<> scrub() override { return durable_->scrub(); }
  Task<std::unique_ptr<Claim>> claim(const Scope& scope, const std::string& job) override;
  /// Empty text for a holder within this process.
  Task<std::optional<std::string>> holder(const Scope& scope, const std::string& job) override;
  [[nodiscard]] bool is_shared() const override { return sharers_ > 0 || durable_->is_shared(); }
  [[nodiscard]] SearchIndex* search_index() override { return durable_->search_index(); }
  Task<> close() override { return durable_->close(); }

 private:
  class ListedClaim;
  using Claims = std::multiset<std::pair<Scope, std::string>>;

  [[nodiscard]] bool is_unstored(const Scope& scope) const { return scope.conversation.starts_with(unstored_prefix_); }
  Store& home_of(const Scope& scope) { return is_unstored(scope) ? *memory_ : *durable_; }
  /// Whether it would tell a later process of an unstored conversation.
  [[nodiscard]] bool is_unstored_mark(const StateWrite& write) const;
  Task<> append_unstored(const Append& given);
  Task<bool> write_without_marks(std::vector<StateWrite> writes);
  Task<> erase_unstored(Scope scope);

  std::unique_ptr<Store> durable_;
  std::unique_ptr<Store> memory_;
  std::string unstored_prefix_;
  Workers* workers_;

  Claims claims_;
  std::size_t sharers_ = 0;
  std::list<std::function<void()>> when_shared_;
};

}  // namespace confab
