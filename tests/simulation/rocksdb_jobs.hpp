#pragma once

#include "simulation/world.hpp"

namespace confab::simulation {

/// While one exists, RocksDB's flushes and compactions run on its thread, in an order and at moments that the seed
/// picks.
class RocksdbJobs {
 public:
  explicit RocksdbJobs(World& world);
  RocksdbJobs(const RocksdbJobs&) = delete;
  RocksdbJobs& operator=(const RocksdbJobs&) = delete;
  ~RocksdbJobs();

  /// May run a waiting job, or make one as a full write buffer would. Call it only from outside the store.
  static void give_a_chance();
};

}  // namespace confab::simulation
