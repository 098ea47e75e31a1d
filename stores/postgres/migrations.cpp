#include "postgres/migrations.hpp"

#include <fmt/format.h>

#include <array>

#include "common/releases.hpp"
#include "postgres/database_url.hpp"
#include "postgres/formats.hpp"

namespace confab::stores::postgres {
namespace {

struct Migration {
  const char* sql;
  /// The oldest release that can use the store afterwards. Nodes are upgraded one by one, so a step that is taken on
  /// opening may only add to what the release before uses.
  std::string_view oldest_release;
};

/// Step N leads to format N.
constexpr std::array migrations{Migration{format_1_sql, "0.1.0"}};

struct Found {
  bool has_schema = false;
  bool is_utf8 = false;
  std::uint64_t format = 0;
  std::string oldest_release;
};

Task<Found> inspect(Pool& pool, const Database& database) {
  const Rows catalog = co_await pool.run({R"(
      SELECT (SELECT count(*) FROM pg_namespace WHERE nspname = $1::text)::text,
             (SELECT count(*) FROM pg_tables WHERE schemaname = $1::text AND tablename = 'confab_formats')::text,
             current_setting('server_encoding'))",
                                          {database.schema}});
  Found found{.has_schema = catalog.number(0, 0) > 0, .is_utf8 = catalog.bytes(0, 2) == "UTF8"};
  if (catalog.number(0, 1) == 0) co_return found;
  // With the schema's name, so that a role which may not use it is told just that.
  const std::string sql =
      fmt::format(R"(SELECT format, oldest_reader, oldest_writer FROM "{}".confab_formats ORDER BY 1 DESC LIMIT 1)",
                  database.schema);
  const Rows latest = co_await pool.run({.sql = sql.c_str(), .kind = Query::Kind::script});
  if (latest.size() == 0) co_return found;
  found.format = latest.number(0, 0);
  found.oldest_release = latest.bytes(0, database.access == Access::write ? 2 : 1);
  co_return found;
}

/// One transaction, which fails on a duplicate if someone else has taken the step.
std::string next_step(const Database& database, const Found& found) {
  const Migration& step = migrations.at(found.format);
  return fmt::format(R"(
      SELECT pg_advisory_xact_lock(hashtext('confab'), hashtext('{0}'));
      {1}
      CREATE TABLE IF NOT EXISTS "{0}".confab_formats (format integer PRIMARY KEY, oldest_reader text NOT NULL,
          oldest_writer text NOT NULL, applied timestamptz NOT NULL DEFAULT now());
      INSERT INTO confab_formats VALUES ({2}, '{3}', '{3}');
      {4})",
                     database.schema, found.has_schema ? "" : fmt::format(R"(CREATE SCHEMA "{}";)", database.schema),
                     found.format + 1, step.oldest_release, step.sql);
}

}  // namespace

std::string describe_place(const Secret& url, std::string_view schema) {
  return fmt::format("{}, schema {}", describe_url(url), schema);
}

Task<bool> migrate(Environment& environment, Pool& pool, const Database& database) {
  const std::string place = describe_place(database.url, database.schema);
  Found found = co_await inspect(pool, database);
  while (database.access == Access::write && found.format < migrations.size()) {
    if (!found.is_utf8) {
      throw Error(Errc::store_unreadable,
                  fmt::format("cannot create a store in {}: create the database with ENCODING 'UTF8'", place));
    }
    const std::string script = next_step(database, found);
    std::optional<Failure> failure;
    try {
      co_await pool.run({.sql = script.c_str(), .kind = Query::Kind::script});
    } catch (const Failure& thrown) {
      failure = thrown;
    }
    const std::uint64_t before = found.format;
    found = co_await inspect(pool, database);
    if (!failure && before == 0)
      environment.log(LogLevel::notice, fmt::format("created a postgres store in {}", place));
    if (failure && found.format == before) {
      throw Error(
          Errc::store_failed,
          fmt::format("cannot set up the store in {}: {}. Its role must be able to create that schema, or own it "
                      "empty; store.schema names another",
                      place, failure->what()));
    }
  }
  if (found.format == 0) co_return false;
  require_release(found.oldest_release, database.access, place);
  co_return true;
}

}  // namespace confab::stores::postgres
