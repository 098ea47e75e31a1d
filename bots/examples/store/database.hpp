#pragma once

#include <sqlite3.h>

#include <confab/error.hpp>
#include <memory>
#include <string>
#include <vector>

/// An SQLite connection for one thread at a time. All values are bytes, so they sort bytewise and may hold NUL.
class Database {
 public:
  using Row = std::vector<std::string>;

  Database(const std::string& file, int flags) {
    sqlite3* opened = nullptr;
    const int code = sqlite3_open_v2(file.c_str(), &opened, flags, nullptr);
    connection_.reset(opened);
    check(code);
    sqlite3_busy_timeout(opened, 10'000);
  }

  /// Gives the rows, or the first of them once they pass a page's size.
  std::vector<Row> run(const std::string& sql, const Row& values = {}) {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr));
    const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> owner(statement, sqlite3_finalize);
    for (int place = 0; const std::string& value : values) {
      check(sqlite3_bind_blob64(statement, ++place, value.data(), value.size(), SQLITE_STATIC));
    }
    std::vector<Row> rows;
    for (std::size_t bytes = 0; bytes < page_bytes && check(sqlite3_step(statement)) == SQLITE_ROW;) {
      Row& row = rows.emplace_back();
      for (int column = 0; column < sqlite3_column_count(statement); ++column) {
        const auto* start = static_cast<const char*>(sqlite3_column_blob(statement, column));
        bytes += row.emplace_back(start, start + sqlite3_column_bytes(statement, column)).size();
      }
    }
    return rows;
  }

  /// Keeps all that `work` writes, or nothing if it throws.
  void transact(const auto& work) {
    run("BEGIN IMMEDIATE");
    try {
      work();
      run("COMMIT");
    } catch (...) {
      sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
      throw;
    }
  }

 private:
  static constexpr std::size_t page_bytes = 2 << 20;

  int check(int code) {
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return code;
    throw confab::Error(confab::Errc::store_failed, std::string("SQLite: ") + sqlite3_errmsg(connection_.get()));
  }

  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> connection_{nullptr, sqlite3_close};
};
