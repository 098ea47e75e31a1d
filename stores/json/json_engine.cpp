#include "json/json_engine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/error.hpp>

#include "common/queries.hpp"
#include "json/index.hpp"
#include "json/log.hpp"
#include "json/log_folder.hpp"

namespace confab::stores {
namespace {

constexpr const char* logs_name = "conversations";
constexpr const char* state_name = "state";

/// An append syncs its log first. The index then commits it, by taking the new revision along with the state.
class JsonEngine : public Engine {
 public:
  JsonEngine(Environment& environment, Folder folder)
      : environment_(environment),
        files_(environment.files()),
        folder_(std::move(folder)),
        logs_(files_, folder_.path / logs_name),
        index_(files_, folder_.path / state_name, folder_.access) {}

  std::optional<std::string> get(const std::string& key) override { return index_.get(key); }
  void scan(const KeySpan& span, const Visit& visit) override { index_.scan(span, visit); }

  std::vector<StoredRecord> read(const Scope& conversation, const RecordRange& range) override {
    const Seq revision = read_revision(*this, conversation);
    if (revision == 0) return {};
    return Log(files_, logs_.path_of(conversation), revision, Files::Mode::read).read(range);
  }

  void prepare() override {
    index_.prepare();
    if (may_be_erasing_) finish_erasure();
  }

  void stage(const Append& append) override {
    const Path path = logs_.path_of(append.conversation);
    if (append.follows == 0 || files_.kind(path) == Files::Kind::missing) {
      logs_.create(append.conversation);
    } else {
      logs_.settle(append.conversation);
    }
    Log log(files_, path, append.follows, Files::Mode::update);
    if (log.reached() < append.follows) {
      environment_.log(LogLevel::warning,
                       fmt::format("{} was cut or deleted; the conversation goes on without records {} to {}",
                                   path.string(), log.reached() + 1, append.follows));
    }
    log.append(append.records);
  }

  void commit(const Changes& changes) override { index_.commit(changes); }

  /// It touches just that log, which nobody else is writing, so however long that is, no write waits.
  void erase_records(const Scope& conversation, Seq from, Seq to, const AsWrite& as_write) override {
    // After a failed append, this makes the disk agree with the revision that the log is cut to.
    as_write([] {});
    try {
      Log(files_, logs_.path_of(conversation), read_revision(*this, conversation), Files::Mode::read).erase(from, to);
    } catch (...) {
      logs_.doubt();
      throw;
    }
  }

  /// The index forgets the scope and notes that its logs must go, in one step. The note outlives a crash.
  void erase(const Scope& scope, const AsWrite& as_write) override {
    as_write([&] {
      may_be_erasing_ = true;
      index_.remove(KeySpan::starting_with(subtree_prefix(scope)),
                    {{std::string(engine_key_prefix) + scope_prefix(scope), R"("erasing")"}});
      finish_erasure();
    });
  }

  void scrub(const AsWrite& as_write) override { index_.scrub(as_write); }

  void close() override {
    try {
      if (folder_.access == Access::write) index_.close();
    } catch (const Error& error) {
      // All is durable already, so this only leaves work for the next opening.
      environment_.log(LogLevel::debug, error.what());
    }
  }

 private:
  bool has_conversations(const Scope& within) {
    // The first few will do, since a wrong "no" only costs a look at the folder.
    const std::vector<Scope> first = list_scopes(*this, within, std::nullopt, 16);
    return std::ranges::any_of(first, [this](const Scope& scope) { return read_revision(*this, scope) != 0; });
  }

  void finish_erasure() {
    Changes notes;
    index_.scan(KeySpan::starting_with(std::string(engine_key_prefix)), [&](std::string_view key, std::string_view) {
      notes.emplace(key, std::nullopt);
      return true;
    });
    for (const auto& [key, removal] : notes) {
      logs_.remove(scope_of(key.substr(engine_key_prefix.size())),
                   [this](const Scope& within) { return has_conversations(within); });
    }
    if (!notes.empty()) index_.commit(notes);
    may_be_erasing_ = false;
  }

  Environment& environment_;
  Files& files_;
  Folder folder_;
  LogFolder logs_;
  Index index_;
  bool may_be_erasing_ = true;
};

}  // namespace

Layout json_layout() {
  return {.type = "json", .format = 1, .oldest_release = "0.1.0", .names = {logs_name, state_name}};
}

std::unique_ptr<Engine> open_json_engine(Environment& environment, Folder folder) {
  Files& files = environment.files();
  const bool has_logs = !files.list(folder.path / logs_name).empty();
  if (!Index::exists(files, folder.path / state_name)) {
    if (has_logs) {
      throw Error(Errc::store_unreadable,
                  fmt::format("{} has lost its journal, which says what the conversations hold. Restore the store from "
                              "a backup, or move it away to start afresh",
                              (folder.path / state_name).string()));
    }
    if (folder.access == Access::read) return nullptr;
  }
  return std::make_unique<JsonEngine>(environment, std::move(folder));
}

}  // namespace confab::stores
