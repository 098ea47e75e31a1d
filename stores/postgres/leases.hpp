#pragma once

#include <confab/async.hpp>
#include <confab/store.hpp>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "postgres/pool.hpp"

namespace confab::stores::postgres {

/// This process as a node of the store: one lease that keeps all its claims, and the eviction of nodes that lapse.
///
/// Its background work shares ownership of it, since a store may be destroyed without being closed.
class Leases : public std::enable_shared_from_this<Leases> {
  struct Row;

 public:
  /// The claims under which a write is made. They are not given up while it exists.
  class Fence {
   public:
    /// The scopes and their holders, as `fences_hold` takes them.
    [[nodiscard]] std::vector<Parameter> parameters() const;
    /// Throws `store_conflict` if the write's `outcome` says that a claim was lost.
    void check(std::string_view outcome) const;

   private:
    friend class Leases;

    std::vector<std::pair<std::shared_ptr<Row>, std::uint64_t>> claims_;
  };

  Leases(Environment& environment, const Database& database, std::string address, Duration lease);

  /// Joins. Returns once the nodes that seem dead have been evicted, or have shown life.
  Task<> start();
  Task<std::unique_ptr<Claim>> claim(Pool& pool, const Scope& scope, const std::string& job);
  /// For those of `scopes` that are conversations claimed here, and throws `store_conflict` if one is known to be lost.
  Fence fence(const std::vector<Scope>& scopes);

  /// Frees all claims, if the server can be reached.
  Task<> leave();
  /// As `leave`, for a destructor. It blocks for a round trip on one of `pool`'s connections.
  void abandon(Pool& pool);

 private:
  class HeldClaim;
  using Name = std::pair<Scope, std::string>;

  std::shared_ptr<Row> row_for(Name name);
  void release(const Row& row);
  /// Takes a new id, unless someone has done so since `evicted` was current.
  Task<> rejoin(std::uint64_t evicted);
  void schedule_beat();
  void work();
  Task<> work_off();
  Task<> send_releases();
  Task<> beat();
  Task<> sweep();
  void stop();

  Environment& environment_;
  std::string session_;
  std::string address_;
  Duration lease_;
  /// Its own, so that renewals never wait behind other work.
  Pool pool_;

  /// 0 while it is no member. A claim is held only under the id that took it.
  std::uint64_t id_ = 0;
  Gate joining_;
  std::map<Name, std::weak_ptr<Row>> rows_;
  std::uint64_t last_token_ = 0;
  Numbers released_;
  /// The nodes that seemed dead at the last beat.
  Numbers suspects_;
  int beats_until_sweep_ = 0;

  std::optional<Alarm> next_beat_;
  std::optional<Alarm> next_release_;
  bool is_beat_due_ = false;
  bool is_failing_ = false;
  bool is_stopped_ = false;
  Signal idle_;
};

}  // namespace confab::stores::postgres
