#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "postgres/libpq.hpp"

namespace confab::stores::postgres {

/// An array parameter, in PostgreSQL's binary form.
class Array {
 public:
  /// By their OIDs.
  enum class Of : std::uint16_t { bytea = 17, text = 25, uuid = 2950 };

  explicit Array(Of type = Of::bytea) : type_(type) {}

  /// None is SQL's null.
  void add(std::optional<std::string_view> element);
  [[nodiscard]] std::string encode() const;

 private:
  Of type_;
  std::uint32_t count_ = 0;
  std::string elements_;
};

using Numbers = std::vector<std::uint64_t>;

/// Strings go as they are, for `bytea`, `text` or `uuid`. Numbers go in decimal, for any numeric type or `boolean`.
struct Parameter {
  Parameter(std::nullopt_t) {}
  Parameter(std::string bytes) : value(std::move(bytes)) {}
  Parameter(const Array& array) : value(array.encode()) {}
  Parameter(std::uint64_t number) : value(std::to_string(number)), is_binary(false) {}
  Parameter(const Numbers& numbers);

  std::optional<std::string> value;
  bool is_binary = true;
};

/// One transaction.
struct Query {
  enum class Kind : std::uint8_t {
    /// Harmless to send again when its outcome is unknown.
    repeatable,
    once,
    /// Several statements without parameters, sent once and not prepared.
    script,
  };

  /// Unless it is a script it must be a constant, since its address names the prepared statement.
  const char* sql = nullptr;
  std::vector<Parameter> parameters;
  Kind kind = Kind::repeatable;
  /// It reads a GIN index, which takes the bitmap scans that all other plans are kept from.
  bool needs_bitmaps = false;
};

/// A result whose columns are all `bytea` or `text`.
class Rows {
 public:
  explicit Rows(PGresult* result = nullptr) : result_(result, pq().clear) {}

  [[nodiscard]] int size() const { return pq().ntuples(result_.get()); }
  [[nodiscard]] std::string bytes(int row, int column = 0) const;
  [[nodiscard]] std::uint64_t number(int row, int column = 0) const { return std::stoull(bytes(row, column)); }
  /// The first column of the first row, if there is one.
  [[nodiscard]] std::optional<std::string> first() const;
  [[nodiscard]] const PGresult* result() const { return result_.get(); }

 private:
  std::unique_ptr<PGresult, void (*)(PGresult*)> result_;
};

/// `limit` as a value for SQL's `LIMIT`.
std::uint64_t row_limit(std::size_t limit);

}  // namespace confab::stores::postgres
