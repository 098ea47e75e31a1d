#pragma once

#include <confab/async.hpp>
#include <functional>
#include <memory>
#include <span>

#include "log/explain/spending.hpp"

namespace confab {

struct TurnEnd;

/// Keeps what unstored turns spend as numbers alone: a sum for each day and model, in their owner's state.
class Tally {
 public:
  explicit Tally(Store& store) : store_(store) {}

  /// Returns once the calls are durable. Those that arrive during a write share the next. It reads its arguments
  /// before it first suspends. `others` are made in the same write. With `end`, it counts that turn too.
  Task<> add(const Scope& owner, Time time, std::span<const Call> calls, std::span<const StateWrite> others = {},
             const TurnEnd* end = nullptr);

 private:
  struct Batch;

  Task<> write(const Batch& batch);

  Store& store_;
  std::shared_ptr<Batch> next_;
  Gate writer_;
};

/// The write of a sum that holds `call` alone, and so can be removed again. `id` tells it from that day's others.
StateWrite single_spending(const Scope& owner, Time time, std::uint64_t id, const Call& call);

/// Visits the sums that have been kept for `owner` in either way, of the days that sort after `after`.
Task<> read_tally(Store& store, Scope owner, std::function<void(const SpendingKey&, const Spending&)> visit,
                  std::string after = {});

}  // namespace confab
