#pragma once

#include <confab/plugin.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/limit.hpp"
#include "common/period.hpp"
#include "common/state_batcher.hpp"

namespace confab::spending {

/// Counts what model calls spend, in a plugin's state. A call is charged the most that it may take before it is sent,
/// and corrected by its usage afterwards, so that neither a crash nor calls at the same moment go uncounted.
class Meter {
 public:
  enum class Mode : std::uint8_t { count, enforce };

  struct Reading {
    /// In the limit's unit, reservations included.
    std::int64_t spent = 0;
    LocalDay today;
  };

  /// The option `timezone`, which `install` reads.
  static Option zone_option();
  /// Adds a guard that counts for the scopes of `limits`, and refuses what would pass them if it enforces.
  static std::shared_ptr<Meter> install(PluginSetup& setup, std::vector<Limit> limits, Mode mode);
  /// Adds `meter` as a guard of only those calls that it `counts`.
  static void install(PluginSetup& setup, const std::shared_ptr<Meter>& meter, bool (*counts)(const GuardedCall&));

  Meter(std::vector<Limit> limits, Mode mode, std::string zone);

  [[nodiscard]] const std::vector<Limit>& limits() const { return limits_; }
  Task<Reading> read(Context& context, Limit limit) const;

 private:
  Task<> reserve(GuardedCall& call);
  Task<> settle(GuardedCall& call, Amount spent);
  /// Returns why not, having charged nothing, if a limit is in the way.
  Task<std::optional<std::string>> reserve_in(StateScope scope, GuardedCall& call);
  Task<LocalDay> today(Context& context, StateScope scope) const;

  std::vector<Limit> limits_;
  Mode mode_;
  std::string zone_;
  StateBatcher ledgers_;
};

}  // namespace confab::spending
