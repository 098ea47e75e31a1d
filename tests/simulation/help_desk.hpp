#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "bot/service/service.hpp"
#include "simulation/scenario.hpp"
#include "simulation/world.hpp"

namespace confab::simulation {

inline const std::string helped_conversation = "help";

/// A customer who asks for a person, and the operator who answers, in a conversation of their own. Each repeats a step
/// until it is acknowledged. None of their words names an errand, so the checker fails any request that is made there.
class HelpDesk {
 public:
  HelpDesk(World& world, const Scenario& scenario) : world_(world), scenario_(scenario) {}

  /// Goes on until the script has ended, or the process is dead.
  Task<> talk(BotService& first_node, BotService* second_node);
  /// Each acknowledged message is stored once, and the list of pauses agrees with the log.
  Task<> audit(Store& store);

 private:
  /// Each returns the number of the step's turn, once that is acknowledged.
  Task<std::optional<std::uint64_t>> send(BotService& bot, std::string text);
  Task<std::optional<std::uint64_t>> take_step(BotService& bot);

  World& world_;
  const Scenario& scenario_;
  std::size_t step_ = 0;
  /// A message whose turn has failed for good is sent under a new id.
  std::size_t failures_ = 0;
  /// By turn, the text of its first message.
  std::map<std::uint64_t, std::string> acknowledged_;
};

}  // namespace confab::simulation
