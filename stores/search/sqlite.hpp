#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

/// The little of SQLite that the index needs. One thread at a time.
namespace confab::stores::sqlite {

class Failure : public std::runtime_error {
 public:
  enum class Cause : std::uint8_t { damage, no_permission, passing };

  Failure(Cause failure_cause, const std::string& message) : std::runtime_error(message), cause(failure_cause) {}

  Cause cause;
};

class Statement {
 public:
  /// Starts it afresh with these parameters, whose bytes must stay until its last `next`.
  template <class... Values>
  Statement& with(const Values&... values) {
    restart();
    (bind(values), ...);
    return *this;
  }
  /// Gives the next parameter a value. Bytes are bound as text, and may hold NUL.
  void bind(std::string_view bytes);
  void bind(std::uint64_t number);

  /// Returns whether there is another row.
  bool next();
  void run();
  [[nodiscard]] std::uint64_t number(int column) const;
  [[nodiscard]] std::string bytes(int column) const { return std::string(view(column)); }
  /// Valid until the next row.
  [[nodiscard]] std::string_view view(int column) const;

 private:
  friend class Connection;
  Statement(sqlite3_stmt* statement, int (*release)(sqlite3_stmt*)) : statement_(statement, release) {}
  void restart();

  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
  int bound_ = 0;
};

class Connection {
 public:
  /// A scratch file has no journal and is never synced.
  enum class Use : std::uint8_t { shared, scratch };

  /// `path` is a file that exists, ":memory:", or empty for a temporary one.
  explicit Connection(const std::string& path, Use use = Use::shared);

  /// From now on its statements rest for a third of their time, in short pauses that each begin with `step`.
  void go_gently(std::function<void()> step = {});
  void execute(const char* sql);
  [[nodiscard]] Statement prepare(std::string_view sql);
  /// Prepared only the first time. The same text must not be in use twice at once.
  [[nodiscard]] Statement kept(std::string_view sql);
  /// What FTS5's `porter` makes of one word.
  [[nodiscard]] std::string stem(std::string_view word);
  [[nodiscard]] std::uint64_t last_row() const;
  /// Whether its file has been removed or replaced.
  [[nodiscard]] bool has_moved() const;

 private:
  friend class Transaction;

  std::function<void()> step_;
  std::chrono::steady_clock::time_point rested_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
  std::map<std::string, Statement, std::less<>> kept_;
  std::shared_ptr<class Stemmer> stemmer_;
};

/// One that writes holds the lock from the start. It rolls back unless committed.
class Transaction {
 public:
  enum class Kind : std::uint8_t { reads, writes };

  explicit Transaction(Connection& connection, Kind kind = Kind::writes);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit() { connection_.execute("COMMIT"); }

 private:
  Connection& connection_;
};

}  // namespace confab::stores::sqlite
