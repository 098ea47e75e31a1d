#include "postgres/postgres_store.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/checks.hpp"
#include "common/keys.hpp"
#include "postgres/leases.hpp"
#include "postgres/migrations.hpp"
#include "postgres/pool.hpp"
#include "postgres/scopes.hpp"
#include "postgres/word_index.hpp"
#include "postgres/writes.hpp"

namespace confab::stores::postgres {
namespace {

constexpr std::uint64_t page_bytes = 1U << 20U;
constexpr std::size_t max_job_bytes = 2048;
constexpr std::size_t maintenance_connections = 2;
constexpr Duration maintenance_patience = std::chrono::hours(1);

// In these, `before` is the size of the page without its row, so that there is always one.
constexpr const char* read_forward = R"(
    SELECT seq::text, body FROM (
      SELECT seq, body, sum(length(body)) OVER (ORDER BY seq ROWS UNBOUNDED PRECEDING) - length(body) AS before
      FROM records WHERE scope = $1 AND seq BETWEEN $2 AND $3 ORDER BY seq LIMIT $4) AS page
    WHERE before < $5 ORDER BY page.seq)";
constexpr const char* read_backward = R"(
    SELECT seq::text, body FROM (
      SELECT seq, body, sum(length(body)) OVER (ORDER BY seq DESC ROWS UNBOUNDED PRECEDING) - length(body) AS before
      FROM records WHERE scope = $1 AND seq BETWEEN $2 AND $3 ORDER BY seq DESC LIMIT $4) AS page
    WHERE before < $5 ORDER BY page.seq DESC)";
// A read's direction is 1 or 0. Past `$7` bytes in all, a page has only its first record.
constexpr const char* read_pages = R"(
    SELECT n::text, seq::text, body FROM (
      SELECT n, page.*, sum(length(body)) OVER (ROWS UNBOUNDED PRECEDING) AS in_all
      FROM unnest($1::uuid[], $2::numeric[], $3::numeric[], $4::bigint[], $5::integer[])
           WITH ORDINALITY AS wanted(id, low, high, most, is_forward, n),
      LATERAL (
        (SELECT seq, body, sum(length(body)) OVER (ORDER BY seq ROWS UNBOUNDED PRECEDING) - length(body) AS before
         FROM records WHERE is_forward = 1 AND scope = id AND seq BETWEEN low AND high ORDER BY seq LIMIT most)
        UNION ALL
        (SELECT seq, body, sum(length(body)) OVER (ORDER BY seq DESC ROWS UNBOUNDED PRECEDING) - length(body)
         FROM records WHERE is_forward = 0 AND scope = id AND seq BETWEEN low AND high ORDER BY seq DESC LIMIT most)
      ) AS page WHERE before < $6) AS pages
    WHERE before = 0 OR in_all < $7)";
constexpr const char* read_entries = R"(
    SELECT head || tail, value FROM (
      SELECT head, tail, value,
             sum(length(value)) OVER (ORDER BY head, tail ROWS UNBOUNDED PRECEDING) - length(value) AS before
      FROM state WHERE scope = $1 AND head BETWEEN substr($2::bytea, 1, 2000) AND substr($3::bytea, 1, 2000)
                   AND head || tail BETWEEN $2 AND $3 ORDER BY head, tail LIMIT $4) AS page
    WHERE before < $5 ORDER BY head, tail)";

class PostgresStore : public Store {
 public:
  PostgresStore(Environment& environment, const Settings& settings)
      : pool_(environment, settings.database, settings.connections, settings.timeout),
        maintenance_(environment, settings.database, maintenance_connections, maintenance_patience),
        index_(pool_) {}
  PostgresStore(const PostgresStore&) = delete;
  PostgresStore& operator=(const PostgresStore&) = delete;
  ~PostgresStore() override {
    if (leases_) leases_->abandon(pool_);
  }

  Task<bool> open(Environment& environment, const Settings& settings) {
    if (!co_await migrate(environment, pool_, settings.database)) co_return false;
    pool_.outlast_outages(true);
    if (settings.database.access == Access::read) co_return true;
    leases_ = std::make_shared<Leases>(environment, settings.database, settings.address, settings.lease);
    co_await leases_->start();
    co_return true;
  }

  Task<> append(const Append& append) override {
    check_append(append);
    const std::string outcome = co_await write(&append, append.state);
    if (outcome == "done") co_return;
    throw Error(Errc::store_conflict, fmt::format("cannot append to {}: {}", describe(append.conversation),
                                                  outcome == "changed" ? "its state has changed"
                                                                       : fmt::format("it is at revision {}, not {}",
                                                                                     outcome, append.follows)));
  }

  Task<Seq> revision(const Scope& conversation) override {
    const Rows rows = co_await pool_.run({"SELECT revision::text FROM scopes WHERE id = $1", {id_of(conversation)}});
    co_return rows.size() == 0 ? 0 : rows.number(0);
  }

  Task<std::vector<StoredRecord>> read(const Scope& conversation, RecordRange range) override {
    std::vector<StoredRecord> records;
    if (range.from > range.to) co_return records;
    const Rows rows =
        co_await pool_.run({range.direction == Direction::forward ? read_forward : read_backward,
                            {id_of(conversation), range.from, range.to, row_limit(range.limit), page_bytes}});
    records.reserve(rows.size());
    for (int row = 0; row < rows.size(); ++row) records.push_back({rows.number(row, 0), rows.bytes(row, 1)});
    co_return records;
  }

  Task<std::vector<std::vector<StoredRecord>>> read_each(const std::vector<RecordRead>& reads) override {
    std::vector<std::vector<StoredRecord>> pages(reads.size());
    if (reads.empty()) co_return pages;
    Array ids(Array::Of::uuid);
    Numbers froms;
    Numbers tos;
    Numbers limits;
    Numbers directions;
    for (const auto& [conversation, range] : reads) {
      ids.add(id_of(conversation));
      froms.push_back(range.from);
      tos.push_back(range.to);
      limits.push_back(row_limit(range.limit));
      directions.push_back(range.direction == Direction::forward ? 1 : 0);
    }
    const Rows rows =
        co_await pool_.run({read_pages, {ids, froms, tos, limits, directions, page_bytes, 4 * page_bytes}});
    for (int row = 0; row < rows.size(); ++row)
      pages.at(rows.number(row, 0) - 1).push_back({rows.number(row, 1), rows.bytes(row, 2)});
    co_return pages;
  }

  Task<bool> write_state(const std::vector<StateWrite>& writes) override {
    check_writes(writes);
    co_return co_await write(nullptr, writes) == "done";
  }

  Task<std::optional<std::string>> read_state(const Scope& scope, const std::string& key) override {
    const Rows rows = co_await pool_.run(
        {"SELECT value FROM state WHERE scope = $1 AND head = substr($2::bytea, 1, 2000) AND tail = substr($2, 2001)",
         {id_of(scope), key}});
    co_return rows.first();
  }

  Task<std::vector<StateEntry>> list_state(const Scope& scope, const KeyRange& range) override {
    const std::string from = range.after ? std::max(range.prefix, just_after(*range.after)) : range.prefix;
    const Rows rows = co_await pool_.run(
        {read_entries, {id_of(scope), from, range.prefix + '\xff', row_limit(range.limit), page_bytes}});
    std::vector<StateEntry> entries;
    entries.reserve(rows.size());
    for (int row = 0; row < rows.size(); ++row) entries.push_back({rows.bytes(row, 0), rows.bytes(row, 1)});
    co_return entries;
  }

  Task<std::vector<Scope>> list(const Scope& within, const std::optional<Scope>& after, std::size_t limit) override {
    check_scope(within);
    co_return co_await list_scopes(pool_, within, after, limit, false);
  }

  Task<> erase_records(const Scope& conversation, Seq from, Seq to) override {
    check_conversation(conversation);
    co_await run_fenced(
        maintenance_, {conversation},
        {"SELECT erase_records($1, $2, $3, $4, $5)", {id_of(conversation), from, to}, Query::Kind::once});
  }

  Task<> erase(const Scope& scope) override {
    check_scope(scope);
    require_writer();
    if (!scope.conversation.empty()) co_return co_await erase_scopes({scope});
    for (std::optional<Scope> after;;) {
      const std::vector<Scope> page = co_await list_scopes(pool_, scope, after, scopes_per_transaction, true);
      if (page.empty()) co_return;
      co_await erase_scopes(page);
      after = page.back();
    }
  }

  /// Rewriting the tables would stop every node for as long as it took, so that is left to the operator.
  Task<> scrub() override {
    require_writer();
    co_await maintenance_.run(
        {.sql = "VACUUM (SKIP_LOCKED, TRUNCATE false) scopes, records, state, words", .kind = Query::Kind::script});
  }

  Task<std::unique_ptr<Claim>> claim(const Scope& scope, const std::string& job) override {
    require_writer();
    if (job.size() > max_job_bytes) {
      throw Error(Errc::too_large,
                  fmt::format("a job's name has {} bytes; the limit is {}", job.size(), max_job_bytes));
    }
    co_return co_await leases_->claim(pool_, scope, job);
  }

  Task<std::optional<std::string>> holder(const Scope& scope, const std::string& job) override {
    const Rows rows = co_await pool_.run(
        {"SELECT address FROM nodes WHERE id = (SELECT node FROM claims WHERE scope = $1 AND job = $2)",
         {id_of(scope), job}});
    co_return rows.first();
  }

  [[nodiscard]] bool is_shared() const override { return true; }
  [[nodiscard]] SearchIndex* search_index() override { return &index_; }

  Task<> close() override {
    if (leases_) co_await leases_->leave();
    pool_.close();
    maintenance_.close();
  }

 private:
  void require_writer() const {
    if (!leases_) throw Error(Errc::internal, "cannot write to a store that was opened for reading");
  }

  /// `query` lacks its first two parameters, which are the fence's.
  Task<std::string> run_fenced(Pool& pool, std::vector<Scope> scopes, Query query) {
    require_writer();
    const Leases::Fence fence = leases_->fence(scopes);
    const std::vector<Parameter> first = fence.parameters();
    query.parameters.insert(query.parameters.begin(), first.begin(), first.end());
    const Rows answer = co_await pool.run(std::move(query));
    std::string outcome = answer.bytes(0);
    fence.check(outcome);
    co_return outcome;
  }

  Task<std::string> write(const Append* append, const std::vector<StateWrite>& state) {
    std::optional<WriteArguments> arguments = arguments_of_write(append, state);
    if (!arguments) co_return "changed";
    // Only an append can tell that it has been made already.
    co_return co_await run_fenced(
        pool_, std::move(arguments->scopes),
        {"SELECT write($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)",
         std::move(arguments->parameters), append != nullptr ? Query::Kind::repeatable : Query::Kind::once});
  }

  Task<> erase_scopes(std::vector<Scope> scopes) {
    co_await run_fenced(maintenance_, scopes, {"SELECT erase_scopes($1, $2, $3)", {ids_of(scopes)}, Query::Kind::once});
  }

  Pool pool_;
  /// For what takes as long as the data is large.
  Pool maintenance_;
  WordIndex index_;
  /// Null for a reader.
  std::shared_ptr<Leases> leases_;
};

}  // namespace

Task<std::unique_ptr<Store>> open_store(Environment& environment, Settings settings) {
  auto store = std::make_unique<PostgresStore>(environment, settings);
  if (!co_await store->open(environment, settings)) co_return nullptr;
  co_return store;
}

}  // namespace confab::stores::postgres
