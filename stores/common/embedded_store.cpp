#include "common/embedded_store.hpp"

#include <algorithm>
#include <array>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <confab/error.hpp>
#include <deque>
#include <set>
#include <type_traits>

#include "common/checks.hpp"
#include "common/group.hpp"
#include "common/queries.hpp"

namespace confab::stores {
namespace {

/// An embedded store has one writing process, so a claim needs no file.
class LocalClaim : public Claim {
 public:
  LocalClaim(std::set<std::string>& held, std::set<std::string>::iterator name) : held_(held), name_(name) {}
  LocalClaim(const LocalClaim&) = delete;
  LocalClaim& operator=(const LocalClaim&) = delete;
  ~LocalClaim() override { held_.erase(name_); }

 private:
  std::set<std::string>& held_;
  std::set<std::string>::iterator name_;
};

/// Roughly what `write` adds to a commit.
std::size_t bytes_of(const Write& write) {
  constexpr std::size_t overhead = 64;
  std::size_t bytes = 0;
  if (write.append != nullptr) {
    for (const StoredRecord& record : write.append->records) bytes += overhead + record.json.size();
  }
  for (const StateWrite& state : *write.state) {
    bytes += overhead + state.key.size() + (state.value ? state.value->size() : 0);
  }
  return bytes;
}

class EmbeddedStore : public Store {
 public:
  EmbeddedStore(std::unique_ptr<Engine> engine, Access access, Environment* environment)
      : engine_(std::move(engine)), access_(access), environment_(environment) {}

  Task<> append(const Append& append) override {
    check_append(append);
    co_await submit({.append = &append, .state = &append.state});
  }

  Task<Seq> revision(const Scope& conversation) override {
    return query([this, &conversation] { return read_revision(*engine_, conversation); });
  }

  Task<std::vector<StoredRecord>> read(const Scope& conversation, RecordRange range) override {
    return query([this, &conversation, range] {
      return range.limit == 0 || range.from > range.to ? std::vector<StoredRecord>()
                                                       : engine_->read(conversation, range);
    });
  }

  Task<bool> write_state(const std::vector<StateWrite>& writes) override {
    check_writes(writes);
    co_return co_await submit({.state = &writes});
  }

  Task<std::optional<std::string>> read_state(const Scope& scope, const std::string& key) override {
    return query([this, &scope, &key] { return engine_->get(state_key(scope, key)); });
  }

  Task<std::vector<StateEntry>> list_state(const Scope& scope, const KeyRange& range) override {
    return query([this, &scope, &range] {
      return range.limit == 0 ? std::vector<StateEntry>() : list_entries(*engine_, scope, range);
    });
  }

  Task<std::vector<Scope>> list(const Scope& within, const std::optional<Scope>& after, std::size_t limit) override {
    return query([this, &within, &after, limit] {
      check_scope(within);
      return limit == 0 ? std::vector<Scope>() : list_scopes(*engine_, within, after, limit);
    });
  }

  Task<> erase_records(const Scope& conversation, Seq from, Seq to) override {
    check_conversation(conversation);
    co_await submit({.maintenance = [&] {
      if (from <= to) engine_->erase_records(conversation, from, to);
    }});
  }

  Task<> erase(const Scope& scope) override {
    check_scope(scope);
    co_await submit({.maintenance = [&] { engine_->erase(scope); }});
  }

  Task<> scrub() override {
    co_await submit({.maintenance = [this] { engine_->scrub(); }});
  }

  Task<std::unique_ptr<Claim>> claim(const std::string& name) override {
    const auto [place, is_free] = claims_.insert(name);
    co_return is_free ? std::make_unique<LocalClaim>(claims_, place) : nullptr;
  }

  Task<> close() override {
    if (environment_ == nullptr) co_return;
    co_await environment_->workers().run([this] { std::exchange(engine_, nullptr)->close(); });
  }

 private:
  struct Queued : Write {
    Signal done;
  };

  template <class Read>
  Task<std::invoke_result_t<Read>> query(Read read) {
    if (environment_ == nullptr) co_return read();
    std::invoke_result_t<Read> result{};
    co_await environment_->workers().run([&] { result = read(); });
    co_return result;
  }

  Task<bool> submit(Write write) {
    if (access_ == Access::read) throw Error(Errc::internal, "cannot write to a store that was opened for reading");
    Queued queued{std::move(write)};
    if (environment_ == nullptr) {
      perform(*engine_, std::array<Write*, 1>{&queued});
    } else {
      queue_.push_back(&queued);
      // The queue has a task of its own, so that cancelling one caller cannot fail or strand the others.
      if (!std::exchange(draining_, true)) {
        boost::asio::co_spawn(environment_->executor(), drain(), boost::asio::detached);
      }
      co_await queued.done.wait_uninterrupted();
    }
    if (queued.failure) std::rethrow_exception(queued.failure);
    co_return queued.held;
  }

  /// It suspends only while some caller waits, so the store outlives it.
  Task<> drain() {
    while (!queue_.empty()) {
      // Tasks that are ready to run get to join this group.
      co_await boost::asio::post(environment_->executor(), boost::asio::use_awaitable);
      take_group();
      try {
        co_await environment_->workers().run([this] { perform(*engine_, group_); });
      } catch (...) {
        for (Write* write : group_) write->failure = std::current_exception();
      }
      for (Write* write : group_) static_cast<Queued*>(write)->done.set();
    }
    draining_ = false;
  }

  void take_group() {
    constexpr std::size_t max_bytes = std::size_t{1} << 20;
    group_.clear();
    for (std::size_t bytes = 0; !queue_.empty() && bytes < max_bytes;) {
      Queued* next = queue_.front();
      if (next->maintenance && !group_.empty()) break;
      group_.push_back(next);
      queue_.pop_front();
      bytes += next->maintenance ? max_bytes : bytes_of(*next);
    }
  }

  std::unique_ptr<Engine> engine_;
  Access access_;
  Environment* environment_;
  std::set<std::string> claims_;
  std::deque<Queued*> queue_;
  std::vector<Write*> group_;
  bool draining_ = false;
};

}  // namespace

std::unique_ptr<Store> make_embedded_store(std::unique_ptr<Engine> engine, Access access, Environment* environment) {
  return std::make_unique<EmbeddedStore>(std::move(engine), access, environment);
}

}  // namespace confab::stores
