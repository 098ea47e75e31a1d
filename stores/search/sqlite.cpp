#include "search/sqlite.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <limits>

namespace confab::stores::sqlite {
namespace {

constexpr int patience_ms = 30'000;

Failure::Cause cause_of(int code) {
  switch (code) {
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_ERROR:
    case SQLITE_CONSTRAINT:
      return Failure::Cause::damage;
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN:
    case SQLITE_PERM:
      return Failure::Cause::no_permission;
    default:
      return Failure::Cause::passing;
  }
}

/// The code's own words are used, since the connection's could quote what was searched for.
int checked(int code) {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return code;
  throw Failure(cause_of(code), sqlite3_errstr(code));
}

}  // namespace

class Stemmer {
 public:
  explicit Stemmer(fts5_api& api) {
    void* context = nullptr;
    checked(api.xFindTokenizer(&api, "porter", &context, &methods_));
    std::array arguments{"ascii"};
    checked(methods_.xCreate(context, arguments.data(), arguments.size(), &tokenizer_));
  }
  Stemmer(const Stemmer&) = delete;
  Stemmer& operator=(const Stemmer&) = delete;
  ~Stemmer() { methods_.xDelete(tokenizer_); }

  [[nodiscard]] std::string stem(std::string_view word) const {
    const auto take = [](void* stem, int, const char* token, int size, int, int) {
      static_cast<std::string*>(stem)->assign(token, size);
      return SQLITE_OK;
    };
    std::string stem;
    checked(
        methods_.xTokenize(tokenizer_, &stem, FTS5_TOKENIZE_QUERY, word.data(), static_cast<int>(word.size()), take));
    return stem;
  }

 private:
  fts5_tokenizer methods_{};
  Fts5Tokenizer* tokenizer_ = nullptr;
};

void Statement::restart() {
  sqlite3_reset(statement_.get());
  bound_ = 0;
}

void Statement::bind(std::string_view bytes) {
  // A null pointer would bind NULL.
  const char* start = bytes.empty() ? "" : bytes.data();
  checked(sqlite3_bind_text64(statement_.get(), ++bound_, start, bytes.size(), SQLITE_STATIC, SQLITE_UTF8));
}

void Statement::bind(std::uint64_t number) {
  constexpr std::uint64_t largest = std::numeric_limits<sqlite3_int64>::max();
  checked(sqlite3_bind_int64(statement_.get(), ++bound_, static_cast<sqlite3_int64>(std::min(number, largest))));
}

bool Statement::next() { return checked(sqlite3_step(statement_.get())) == SQLITE_ROW; }

void Statement::run() {
  while (next()) {
  }
}

std::uint64_t Statement::number(int column) const {
  return static_cast<std::uint64_t>(sqlite3_column_int64(statement_.get(), column));
}

std::string_view Statement::view(int column) const {
  const auto* start = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {start, start + sqlite3_column_bytes(statement_.get(), column)};
}

Connection::Connection(const std::string& path, Use use) : database_(nullptr, sqlite3_close_v2) {
  sqlite3* opened = nullptr;
  const int code = sqlite3_open_v2(path.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  database_.reset(opened);
  checked(code);
  if (use == Use::scratch) {
    execute("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF");
    return;
  }
  sqlite3_busy_timeout(opened, patience_ms);
  // When two processes make this change at once, SQLite tells one that it is busy without waiting.
  constexpr int pause_ms = 10;
  const auto use_log = [opened] {
    return sqlite3_exec(opened, "PRAGMA journal_mode = WAL", nullptr, nullptr, nullptr);
  };
  int changed = use_log();
  for (int tries = 0; changed == SQLITE_BUSY && tries < 100; ++tries) {
    sqlite3_sleep(pause_ms);
    changed = use_log();
  }
  checked(changed);
  // Up to 8 MiB of pages, so that the postings of common words are not read anew for each turn.
  execute("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -8192");
}

void Connection::go_gently(std::function<void()> step) {
  step_ = std::move(step);
  const auto rest_if_due = [](void* connection) {
    auto& self = *static_cast<Connection*>(connection);
    if (std::chrono::steady_clock::now() - self.rested_ < std::chrono::milliseconds(2)) return 0;
    try {
      if (self.step_) self.step_();
    } catch (const std::exception&) {
      return 1;
    }
    sqlite3_sleep(1);
    self.rested_ = std::chrono::steady_clock::now();
    return 0;
  };
  constexpr int instructions_between_looks = 200;
  sqlite3_progress_handler(database_.get(), instructions_between_looks, rest_if_due, this);
}

void Connection::execute(const char* sql) { checked(sqlite3_exec(database_.get(), sql, nullptr, nullptr, nullptr)); }

Statement Connection::prepare(std::string_view sql) {
  sqlite3_stmt* statement = nullptr;
  checked(sqlite3_prepare_v2(database_.get(), sql.data(), static_cast<int>(sql.size()), &statement, nullptr));
  return {statement, sqlite3_finalize};
}

Statement Connection::kept(std::string_view sql) {
  auto known = kept_.find(sql);
  if (known == kept_.end()) known = kept_.emplace(sql, prepare(sql)).first;
  return {known->second.statement_.get(), sqlite3_reset};
}

std::string Connection::stem(std::string_view word) {
  if (!stemmer_) {
    fts5_api* api = nullptr;
    Statement asking = prepare("SELECT fts5(?)");
    checked(sqlite3_bind_pointer(asking.statement_.get(), 1, static_cast<void*>(&api), "fts5_api_ptr", nullptr));
    asking.run();
    if (api == nullptr) throw Failure(Failure::Cause::passing, "SQLite lacks FTS5");
    stemmer_ = std::make_shared<Stemmer>(*api);
  }
  return stemmer_->stem(word);
}

std::uint64_t Connection::last_row() const {
  return static_cast<std::uint64_t>(sqlite3_last_insert_rowid(database_.get()));
}

bool Connection::has_moved() const {
  int has_moved = 0;
  sqlite3_file_control(database_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
  return has_moved != 0;
}

Transaction::Transaction(Connection& connection, Kind kind) : connection_(connection) {
  connection.execute(kind == Kind::writes ? "BEGIN IMMEDIATE" : "BEGIN");
}

Transaction::~Transaction() {
  sqlite3* database = connection_.database_.get();
  if (sqlite3_get_autocommit(database) == 0) sqlite3_exec(database, "ROLLBACK", nullptr, nullptr, nullptr);
}

}  // namespace confab::stores::sqlite
