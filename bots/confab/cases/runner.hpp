#pragma once

#include "cases/judge.hpp"
#include "cases/side_services.hpp"
#include "cases/take.hpp"

namespace confab::cases {

/// Runs the cases of one file, one at a time, each on a new bot with an empty store.
class Runner {
 public:
  /// All must outlive it. From here on the process is in UTC, so that a recording holds on every machine.
  Runner(Environment& environment, const Config& config, const Judge& judge, SideServices& services);

  /// What goes wrong in the case is in the result. It ran to its end unless `take` is left with a `trouble`.
  /// Throws `invalid_config` for a bot that cannot be built.
  Task<CaseResult> run(Take& take);

  /// Ends the running case as failed.
  void interrupt();
  [[nodiscard]] bool is_interrupted() const { return is_interrupted_; }

 private:
  class Run;

  Environment& environment_;
  const Config& config_;
  const Judge& judge_;
  SideServices& services_;
  Run* running_ = nullptr;
  bool is_interrupted_ = false;
};

}  // namespace confab::cases
