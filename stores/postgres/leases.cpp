#include "postgres/leases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/asio/co_spawn.hpp>

#include "common/checks.hpp"
#include "postgres/scopes.hpp"

namespace confab::stores::postgres {
namespace {

constexpr int beats_per_lease = 10;

[[noreturn]] void refuse_lost(const Scope& conversation) {
  throw Error(Errc::store_conflict,
              fmt::format("this process has lost its lease on {}, which is left to the next one that claims it",
                          describe(conversation)));
}

}  // namespace

/// A row of `claims` that this node has, or may have. It is released when no claim, attempt or write refers to it.
struct Leases::Row {
  Name name;
  std::uint64_t token = 0;
  /// The node id under which it was taken; none while no `Claim` stands for it.
  std::optional<std::uint64_t> holder;
  bool is_wanted = false;
  bool is_lost = false;
};

class Leases::HeldClaim : public Claim {
 public:
  HeldClaim(const Leases& leases, std::shared_ptr<Row> row) : leases_(leases), row_(std::move(row)) {
    row_->is_wanted = true;
  }
  HeldClaim(const HeldClaim&) = delete;
  HeldClaim& operator=(const HeldClaim&) = delete;
  ~HeldClaim() override {
    row_->is_wanted = false;
    row_->holder.reset();
  }

  [[nodiscard]] bool is_held() const override { return !row_->is_lost && row_->holder == leases_.id_; }

 private:
  const Leases& leases_;
  std::shared_ptr<Row> row_;
};

std::vector<Parameter> Leases::Fence::parameters() const {
  Array scopes(Array::Of::uuid);
  Numbers holders;
  for (const auto& [row, holder] : claims_) {
    scopes.add(id_of(row->name.first));
    holders.push_back(holder);
  }
  return {scopes, holders};
}

void Leases::Fence::check(std::string_view outcome) const {
  if (outcome != "lost") return;
  for (const auto& [row, holder] : claims_) row->is_lost = row->is_lost || row->holder == holder;
  refuse_lost(claims_.at(0).first->name.first);
}

Leases::Leases(Environment& environment, const Database& database, std::string address, Duration lease)
    : environment_(environment),
      session_(database.session),
      address_(std::move(address)),
      lease_(lease),
      pool_(environment, database, 1, std::max<Duration>(lease / 3, std::chrono::seconds(2))) {
  idle_.set();
}

Task<> Leases::start() {
  // Long enough to evict a node that has just been killed, so that `resume` finds its turns free.
  constexpr int max_beats = 3;
  co_await rejoin(0);
  pool_.outlast_outages(true);
  co_await beat();
  for (int beats = 0; beats < max_beats && !suspects_.empty(); ++beats) {
    co_await environment_.clock().sleep(lease_ / beats_per_lease);
    co_await beat();
  }
  schedule_beat();
}

Task<> Leases::rejoin(std::uint64_t evicted) {
  Gate::Ticket ticket(joining_);
  co_await ticket.wait();
  if (id_ != evicted && id_ != 0) co_return;
  if (std::exchange(id_, 0) != 0) {
    environment_.log(LogLevel::warning,
                     "this process's lease ran out, and the conversations that it held are lost to it");
  }
  const std::uint64_t id = (environment_.random() >> 1U) | 1U;
  co_await pool_.run({R"(INSERT INTO nodes VALUES ($1, $2, $3, $4 * interval '1 ms', clock_timestamp())
                         ON CONFLICT DO NOTHING)",
                      {id, session_, address_, static_cast<std::uint64_t>(lease_.count())}});
  id_ = id;
}

std::shared_ptr<Leases::Row> Leases::row_for(Name name) {
  std::weak_ptr<Row>& known = rows_[name];
  if (auto row = known.lock()) return row;
  std::shared_ptr<Row> row(new Row{std::move(name), ++last_token_},
                           [this](const Row* unused) { release(*std::unique_ptr<const Row>(unused)); });
  known = row;
  return row;
}

Task<std::unique_ptr<Claim>> Leases::claim(Pool& pool, const Scope& scope, const std::string& job) {
  const std::shared_ptr<Row> row = row_for({scope, job});
  if (row->is_wanted) co_return nullptr;
  auto claim = std::make_unique<HeldClaim>(*this, row);
  for (;;) {
    const std::uint64_t id = id_;
    const Rows answer = co_await pool.run({"SELECT take_claim($1, $2, $3, $4)", {id_of(scope), job, id, row->token}});
    if (answer.first() == "busy") co_return nullptr;
    if (answer.first() == "taken" && id == id_) break;
    co_await rejoin(id);
  }
  row->holder = id_;
  row->is_lost = false;
  co_return claim;
}

Leases::Fence Leases::fence(const std::vector<Scope>& scopes) {
  Fence fence;
  for (const Scope& scope : scopes) {
    const auto found = scope.conversation.empty() ? rows_.end() : rows_.find({scope, {}});
    if (found == rows_.end()) continue;
    const std::shared_ptr<Row> row = found->second.lock();
    if (!row->holder) continue;
    if (row->is_lost || row->holder != id_) refuse_lost(scope);
    fence.claims_.emplace_back(row, *row->holder);
  }
  return fence;
}

void Leases::release(const Row& row) {
  rows_.erase(row.name);
  if (is_stopped_) return;
  released_.push_back(row.token);
  // Those that end together are sent together.
  if (released_.size() == 1) next_release_.emplace(environment_.clock(), Duration::zero(), [this] { work(); });
}

void Leases::schedule_beat() {
  if (is_stopped_) return;
  next_beat_.emplace(environment_.clock(), lease_ / beats_per_lease, [this] {
    is_beat_due_ = true;
    work();
  });
}

void Leases::work() {
  if (!idle_.is_set()) return;
  idle_.reset();
  boost::asio::co_spawn(environment_.executor(), work_off(), [self = shared_from_this()](const std::exception_ptr&) {
    self->idle_.set();
    if (!self->is_stopped_ && (self->is_beat_due_ || !self->released_.empty())) self->work();
  });
}

Task<> Leases::work_off() {
  const bool beats = std::exchange(is_beat_due_, false);
  const std::optional<Error> failure = co_await attempt(beats ? beat() : send_releases());
  if (beats) schedule_beat();
  if (failure) {
    beats_until_sweep_ = 0;
    suspects_.clear();
  }
  if (is_stopped_ || std::exchange(is_failing_, failure.has_value()) == failure.has_value()) co_return;
  environment_.log(
      failure ? LogLevel::warning : LogLevel::notice,
      failure ? fmt::format("cannot renew this process's lease: {}", failure->what()) : "the database answers again");
}

Task<> Leases::send_releases() {
  const Numbers tokens = std::exchange(released_, {});
  if (tokens.empty()) co_return;
  co_await pool_.run({R"(WITH released AS (DELETE FROM claims WHERE node = $1 AND token = ANY ($2))
                         SELECT set_config('synchronous_commit', 'off', true))",
                      {id_, tokens}});
}

/// A node is evicted only when two beats in a row find it wanting. So after an outage, whoever is back first leaves
/// the others time to return.
Task<> Leases::beat() {
  const std::uint64_t id = id_;
  const Rows nodes = co_await pool_.run({R"(
      WITH own AS (UPDATE nodes SET renewed = clock_timestamp() WHERE id = $1 RETURNING id)
      SELECT id::text, set_config('synchronous_commit', 'off', true) FROM own UNION ALL
      SELECT id::text, '' FROM nodes WHERE id <> $1 AND (NOT is_connected(nodes) OR has_lapsed(nodes)))",
                                         {id}});
  const Numbers earlier = std::exchange(suspects_, {});
  for (int row = 0; row < nodes.size(); ++row) suspects_.push_back(nodes.number(row));
  if (std::erase(suspects_, id) == 0 && !is_stopped_) co_await rejoin(id);
  for (const std::uint64_t suspect : earlier) {
    if (std::ranges::count(suspects_, suspect) == 0) continue;
    const Rows evicted = co_await pool_.run({"SELECT evict($1)::text", {suspect}});
    if (evicted.first() == "true") std::erase(suspects_, suspect);
  }
  if (--beats_until_sweep_ < 0 && last_token_ > 0) co_await sweep();
}

/// Frees what a failed release has left, or an attempt that reached the server after it was given up.
Task<> Leases::sweep() {
  Numbers in_use;
  in_use.reserve(rows_.size());
  for (const auto& [name, row] : rows_) in_use.push_back(row.lock()->token);
  co_await pool_.run(
      {"DELETE FROM claims WHERE node = $1 AND token <= $2 AND token NOT IN (SELECT unnest($3::bigint[]))",
       {id_, last_token_, in_use}});
  beats_until_sweep_ = 3 * beats_per_lease;
}

void Leases::stop() {
  is_stopped_ = true;
  next_beat_.reset();
  next_release_.reset();
}

Task<> Leases::leave() {
  stop();
  pool_.outlast_outages(false);
  co_await idle_.wait();
  // If this fails, the lease runs out instead.
  const auto remove = [this]() -> Task<> { co_await pool_.run({"SELECT remove_node($1)", {std::exchange(id_, 0)}}); };
  co_await attempt(remove());
  pool_.close();
}

void Leases::abandon(Pool& pool) {
  stop();
  if (id_ != 0) pool.send_last(fmt::format("SELECT remove_node({})", std::exchange(id_, 0)));
  pool_.close();
}

}  // namespace confab::stores::postgres
