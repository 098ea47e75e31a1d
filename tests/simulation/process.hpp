#pragma once

#include <confab/testing/fake_environment.hpp>
#include <functional>
#include <string>

#include "simulation/world.hpp"

namespace confab::simulation {

/// The environment of one run of the program. Blocking work takes a while, so that commits overlap and are shared.
class Process : public testing::FakeEnvironment {
 public:
  Process(World& world, Files& files);

  confab::Workers& workers() override { return workers_; }
  std::uint64_t random() override { return world_.dice.next(); }
  void log(LogLevel level, std::string message) override;

 private:
  class SlowWorkers : public confab::Workers {
   public:
    explicit SlowWorkers(Process& process) : process_(process) {}
    Task<> run(std::function<void()> work) override;

   private:
    Process& process_;
  };

  World& world_;
  SlowWorkers workers_{*this};
};

}  // namespace confab::simulation
