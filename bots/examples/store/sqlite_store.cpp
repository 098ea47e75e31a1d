#include <algorithm>
#include <confab/async.hpp>
#include <confab/entry_point.hpp>
#include <confab/files.hpp>
#include <set>

#include "checks.hpp"
#include "database.hpp"

using namespace confab;
namespace fs = std::filesystem;

namespace {

using Row = Database::Row;
using Rows = std::vector<Row>;

/// Padded, so that numbers sort as bytes do.
std::string padded(Seq seq) {
  const std::string digits = std::to_string(seq);
  return std::string(20 - digits.size(), '0') + digits;
}

std::string limit_of(std::size_t rows) { return " LIMIT " + std::to_string(std::min<std::size_t>(rows, 4096)); }

/// A statement's values begin with the three parts of a scope.
Row in(const Scope& scope, Row more = {}) {
  more.insert(more.begin(), {scope.bot, scope.owner, scope.conversation});
  return more;
}
const std::string where_scope = " WHERE (bot, owner, id) = (?1, ?2, ?3)";
const std::string where_between = " WHERE bot = ?1 AND (owner, id) BETWEEN (?2, ?3) AND (?4, ?5)";

/// The greatest scope within `scope`. No UTF-8 has the byte FF.
Row last_within(const Scope& scope) {
  return {scope.owner.empty() ? "\xFF" : scope.owner, scope.conversation.empty() ? "\xFF" : scope.conversation};
}

using ClaimName = std::pair<Scope, std::string>;

class NameClaim : public Claim {
 public:
  NameClaim(std::set<ClaimName>& held, ClaimName name) : held_(held), name_(std::move(name)) {}
  ~NameClaim() override { held_.erase(name_); }

 private:
  std::set<ClaimName>& held_;
  ClaimName name_;
};

class SqliteStore : public Store {
 public:
  /// Blocks.
  SqliteStore(Environment& environment, const fs::path& folder, Access access) : workers_(environment.workers()) {
    Files& files = environment.files();
    const fs::path file = folder / "history.sqlite";
    if (access == Access::write) {
      create_folders(files, folder);
      for (const fs::path& path : {file, folder / "lock"}) files.open(path, Files::Mode::update);
      files.sync_folder(folder);
      lock_ = files.lock(folder / "lock", Files::Sharing::exclusive);
      if (!lock_) {
        const std::string holder = files.lock_holder(folder / "lock").value_or("another process");
        throw Error(Errc::store_locked, folder.string() + " is in use by " + holder);
      }
    }
    // A reader too may have to roll back what a crash cut off, so `query_only` stands in for opening it read-only.
    database_.emplace(files.kind(file) == Files::Kind::file ? file.string() : ":memory:", SQLITE_OPEN_READWRITE);
    database_->run("PRAGMA synchronous = EXTRA");
    for (const char* table : {"revisions (bot, owner, id, revision, follows, PRIMARY KEY (bot, owner, id))",
                              "records (bot, owner, id, seq, json, PRIMARY KEY (bot, owner, id, seq))",
                              "state (bot, owner, id, key, value, PRIMARY KEY (bot, owner, id, key))"}) {
      database_->run(std::string("CREATE TABLE IF NOT EXISTS ") + table);
    }
    if (access == Access::read) database_->run("PRAGMA query_only = ON");
  }

  Task<> append(const Append& append) override {
    check(append);
    co_await transact([&] {
      const Scope& scope = append.conversation;
      const Row wanted{padded(append.records.back().seq), padded(append.follows)};
      const Rows last = database_->run("SELECT revision, follows FROM revisions" + where_scope, in(scope));
      if (last == Rows{wanted} && holds_records_of(append)) return;
      const bool follows = (last.empty() ? padded(0) : last[0][0]) == padded(append.follows);
      require(follows && write(append.state), "the conversation has changed meanwhile", Errc::store_conflict);
      for (const auto& [seq, json] : append.records) {
        database_->run("INSERT INTO records VALUES (?, ?, ?, ?, ?)", in(scope, {padded(seq), json}));
      }
      database_->run("REPLACE INTO revisions VALUES (?, ?, ?, ?, ?)", in(scope, wanted));
    });
  }

  Task<Seq> revision(const Scope& conversation) override {
    const Rows rows = co_await query("SELECT revision FROM revisions" + where_scope, in(conversation));
    co_return rows.empty() ? 0 : std::stoull(rows[0][0]);
  }

  Task<std::vector<StoredRecord>> read(const Scope& conversation, RecordRange range) override {
    const std::string sql = "SELECT seq, json FROM records" + where_scope + " AND seq BETWEEN ?4 AND ?5 ORDER BY seq" +
                            (range.direction == Direction::backward ? " DESC" : "") + limit_of(range.limit);
    std::vector<StoredRecord> records;
    for (Row& row : co_await query(sql, in(conversation, {padded(range.from), padded(range.to)}))) {
      records.push_back({std::stoull(row[0]), std::move(row[1])});
    }
    co_return records;
  }

  Task<bool> write_state(const std::vector<StateWrite>& writes) override {
    for (const StateWrite& each : writes) check(each);
    bool written = false;
    co_await transact([&] { written = write(writes); });
    co_return written;
  }

  Task<std::optional<std::string>> read_state(const Scope& scope, const std::string& key) override {
    std::optional<std::string> value;
    co_await in_turn([&] { value = value_of(scope, key); });
    co_return value;
  }

  Task<std::vector<StateEntry>> list_state(const Scope& scope, const KeyRange& range) override {
    const std::string first = std::max(range.prefix, range.after ? *range.after + '\0' : "");
    const std::string sql = "SELECT key, value FROM state" + where_scope + " AND key BETWEEN ?4 AND ?5 ORDER BY key" +
                            limit_of(range.limit);
    std::vector<StateEntry> entries;
    for (Row& row : co_await query(sql, in(scope, {first, range.prefix + '\xFF'}))) {
      entries.push_back({std::move(row[0]), std::move(row[1])});
    }
    co_return entries;
  }

  Task<std::vector<Scope>> list(const Scope& within, const std::optional<Scope>& after, std::size_t limit) override {
    const Scope first = after ? std::max(within, {after->bot, after->owner, after->conversation + '\0'}) : within;
    std::vector<Scope> scopes;
    if (first.bot != within.bot) co_return scopes;
    const std::string sql = "SELECT bot, owner, id FROM revisions" + where_between +
                            " UNION SELECT bot, owner, id FROM state" + where_between + " ORDER BY 1, 2, 3";
    for (const Row& row : co_await query(sql + limit_of(limit), in(first, last_within(within)))) {
      scopes.push_back({row[0], row[1], row[2]});
    }
    co_return scopes;
  }

  Task<> erase_records(const Scope& conversation, Seq from, Seq to) override {
    co_await query("DELETE FROM records" + where_scope + " AND seq BETWEEN ?4 AND ?5",
                   in(conversation, {padded(from), padded(to)}));
  }

  Task<> erase(const Scope& scope) override {
    check(scope);
    co_await transact([&] {
      for (const char* table : {"revisions", "records", "state"}) {
        database_->run(std::string("DELETE FROM ") + table + where_between, in(scope, last_within(scope)));
      }
    });
  }

  Task<> scrub() override { co_await query("VACUUM", {}); }

  // Only one process writes, so claims need not leave it.
  Task<std::unique_ptr<Claim>> claim(const Scope& scope, const std::string& job) override {
    const ClaimName name(scope, job);
    co_return claimed_.insert(name).second ? std::make_unique<NameClaim>(claimed_, name) : nullptr;
  }

  Task<> close() override {
    return in_turn([this] {
      database_.reset();
      lock_.reset();
    });
  }

 private:
  static void create_folders(Files& files, const fs::path& folder) {
    if (files.kind(folder) == Files::Kind::folder) return;
    create_folders(files, folder.parent_path());
    files.create_folder(folder);
    files.sync_folder(folder.parent_path());
  }

  /// SQLite blocks, so it runs on a worker thread, for one caller at a time.
  Task<> in_turn(std::function<void()> work) {
    Gate::Ticket ticket(gate_);
    co_await ticket.wait();
    co_await workers_.run(std::move(work));
  }

  Task<> transact(std::function<void()> work) {
    co_await in_turn([&] { database_->transact(work); });
  }

  Task<Rows> query(std::string sql, Row values) {
    Rows rows;
    co_await in_turn([&] { rows = database_->run(sql, values); });
    co_return rows;
  }

  std::optional<std::string> value_of(const Scope& scope, const std::string& key) {
    const Rows rows = database_->run("SELECT value FROM state" + where_scope + " AND key = ?4", in(scope, {key}));
    return rows.empty() ? std::nullopt : std::optional(rows[0][0]);
  }

  bool write(const std::vector<StateWrite>& writes) {
    for (const StateWrite& each : writes) {
      if (each.expected && each.expected->value != value_of(each.scope, each.key)) return false;
    }
    for (const StateWrite& each : writes) {
      if (each.value) {
        database_->run("REPLACE INTO state VALUES (?, ?, ?, ?, ?)", in(each.scope, {each.key, *each.value}));
      } else {
        database_->run("DELETE FROM state" + where_scope + " AND key = ?4", in(each.scope, {each.key}));
      }
    }
    return true;
  }

  bool holds_records_of(const Append& append) {
    const std::string next = "SELECT json FROM records" + where_scope + " AND seq > ?4 ORDER BY seq LIMIT 1";
    for (Seq previous = append.follows; const auto& [seq, json] : append.records) {
      const Row after = in(append.conversation, {padded(std::exchange(previous, seq))});
      if (database_->run(next, after) != Rows{Row{json}}) return false;
    }
    return true;
  }

  Workers& workers_;
  Gate gate_;
  std::unique_ptr<FileLock> lock_;
  std::optional<Database> database_;
  std::set<ClaimName> claimed_;
};

fs::path folder_of(const StoreSetup& setup) {
  return setup.options.has("path") ? setup.options.path("path") : setup.default_folder;
}

Task<std::unique_ptr<Store>> open_store(StoreSetup setup) {
  std::unique_ptr<Store> store;
  co_await setup.environment.workers().run(
      [&] { store = std::make_unique<SqliteStore>(setup.environment, folder_of(setup), setup.access); });
  co_return store;
}

}  // namespace

CONFAB_PLUGIN(registry) {
  registry.add_store({
      .name = "sqlite",
      .help = "One SQLite file.",
      .options = {Option::path("path", "The folder for that file.")},
      .locate = [](const StoreSetup& setup) { return folder_of(setup).string(); },
      .open = open_store,
  });
}
