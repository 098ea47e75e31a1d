#include "common/embedded_store.hpp"

#include <confab/error.hpp>
#include <mutex>
#include <set>
#include <type_traits>

#include "common/batcher.hpp"
#include "common/checks.hpp"
#include "common/group.hpp"
#include "common/queries.hpp"
#include "search/embedded_index.hpp"

namespace confab::stores {
namespace {

using Claims = std::set<std::pair<Scope, std::string>>;

/// An embedded store has one writing process, so a claim needs no file.
class LocalClaim : public Claim {
 public:
  LocalClaim(Claims& held, Claims::iterator name) : held_(held), name_(name) {}
  LocalClaim(const LocalClaim&) = delete;
  LocalClaim& operator=(const LocalClaim&) = delete;
  ~LocalClaim() override { held_.erase(name_); }

 private:
  Claims& held_;
  Claims::iterator name_;
};

/// A call that blocks, and is no part of a commit.
struct Chore {
  std::function<void()> work;
  std::exception_ptr failure;
};

void do_each(std::span<Chore* const> chores) {
  for (Chore* chore : chores) {
    try {
      chore->work();
    } catch (...) {
      chore->failure = std::current_exception();
    }
  }
}

/// Roughly the bytes that `write` adds to a commit.
std::size_t weight_of(const Write& write) {
  constexpr std::size_t overhead = 64;
  std::size_t bytes = overhead;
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
  EmbeddedStore(std::unique_ptr<Engine> engine, Access access, Environment* environment,
                std::unique_ptr<IndexFile> index_file)
      : engine_(std::move(engine)),
        access_(access),
        environment_(environment),
        index_file_(std::move(index_file)),
        index_(*engine_, *index_file_, access, environment),
        queries_(environment, do_each),
        writes_(
            environment,
            [this](std::span<Write* const> group) {
              const std::scoped_lock lock(writing_);
              perform(*engine_, group);
            },
            engine_->longest_wait_to_share()),
        erasures_(environment, do_each),
        scrubs_(environment, [](std::span<Chore* const> all) { all.front()->work(); }) {}

  Task<> append(const Append& append) override {
    check_append(append);
    try {
      co_await submit({.append = &append, .state = &append.state});
    } catch (...) {
      index_.note_append(append.conversation);
      throw;
    }
    index_.note_append(append.conversation);
  }

  Task<Seq> revision(const Scope& conversation) override {
    return query([this, &conversation] { return read_revision(*engine_, conversation); });
  }

  Task<std::vector<StoredRecord>> read(const Scope& conversation, RecordRange range) override {
    return query([this, &conversation, range] { return read_page(*engine_, conversation, range); });
  }

  Task<std::vector<std::vector<StoredRecord>>> read_each(const std::vector<RecordRead>& reads) override {
    return query([this, &reads] { return read_pages(*engine_, reads); });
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
    co_await erase_beside_writes(
        [&] {
          if (from <= to) engine_->erase_records(conversation, from, to, as_write_);
        },
        [conversation, from, to](WordTables& tables) { tables.erase_entries(conversation, from, to); });
  }

  Task<> erase(const Scope& scope) override {
    check_scope(scope);
    co_await erase_beside_writes([&] { engine_->erase(scope, as_write_); },
                                 [scope](WordTables& tables) { tables.erase(scope); });
  }

  Task<> scrub() override {
    require_writer();
    Chore scrubbing{[this] {
      engine_->scrub(as_write_);
      index_file_->scrub();
    }};
    co_await scrubs_.run(scrubbing, 0);
  }

  Task<std::unique_ptr<Claim>> claim(const Scope& scope, const std::string& job) override {
    const auto [place, is_free] = claims_.emplace(scope, job);
    co_return is_free ? std::make_unique<LocalClaim>(claims_, place) : nullptr;
  }

  [[nodiscard]] SearchIndex* search_index() override { return &index_; }

  Task<> close() override {
    if (environment_ == nullptr) co_return;
    co_await environment_->workers().run([this] {
      index_file_->close();
      std::exchange(engine_, nullptr)->close();
    });
  }

 private:
  template <class Read>
  Task<std::invoke_result_t<Read>> query(Read read) {
    constexpr std::size_t reads_per_batch = 64;
    std::invoke_result_t<Read> result{};
    Chore job{[&] { result = read(); }};
    co_await queries_.run(job, Batcher<Chore>::max_weight / reads_per_batch);
    co_return result;
  }

  void require_writer() const {
    if (access_ == Access::read) throw Error(Errc::internal, "cannot write to a store that was opened for reading");
  }

  Task<> erase_beside_writes(std::function<void()> from_log, IndexFile::Change from_index) {
    require_writer();
    Chore erasure{[&] { index_file_->erase(from_log, from_index); }};
    co_await erasures_.run(erasure, Batcher<Chore>::max_weight);
  }

  Task<bool> submit(Write write) {
    require_writer();
    co_await writes_.run(write, weight_of(write));
    co_return write.held;
  }

  std::unique_ptr<Engine> engine_;
  Access access_;
  Environment* environment_;
  std::unique_ptr<IndexFile> index_file_;
  EmbeddedIndex index_;
  Claims claims_;
  std::mutex writing_;
  AsWrite as_write_ = [this](const std::function<void()>& step) {
    const std::scoped_lock lock(writing_);
    engine_->prepare();
    step();
  };
  /// Reads are batched too, so that a burst of them occupies one thread rather than one each.
  Batcher<Chore> queries_;
  Batcher<Write> writes_;
  Batcher<Chore> erasures_;
  /// All that are asked for during one share the next.
  Batcher<Chore> scrubs_;
};

}  // namespace

std::unique_ptr<Store> make_embedded_store(std::unique_ptr<Engine> engine, Access access, Environment* environment,
                                           std::unique_ptr<IndexFile> index_file) {
  return std::make_unique<EmbeddedStore>(std::move(engine), access, environment, std::move(index_file));
}

}  // namespace confab::stores
