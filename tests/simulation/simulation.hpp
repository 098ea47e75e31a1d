#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "simulation/world.hpp"

/// docs/simulation.md tells what this injects and checks.
namespace confab::simulation {

/// All that a run depends on.
struct Run {
  std::string store = "json";
  std::uint64_t seed = 1;
  /// The first process has no other crash than one at this change to the disk.
  std::optional<std::uint64_t> crash_at;
  bool prints_trace = false;
};

struct Verdict {
  std::optional<std::string> failure;
  std::uint64_t digest = 0;
  Counts counts;
  /// Whether the first process got as far as `Run::crash_at`.
  bool reached_crash = false;
};

Verdict simulate(const Run& run);

}  // namespace confab::simulation
