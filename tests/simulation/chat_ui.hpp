#pragma once

#include <confab/store.hpp>
#include <optional>
#include <string>
#include <vector>

#include "bot/service/service.hpp"
#include "simulation/scenario.hpp"

namespace confab::simulation {

/// One end user of a program that sends their whole chat each time, to a bot that keeps such chats.
class ChatUi {
 public:
  ChatUi(World& world, const Scenario& scenario);

  /// Goes on from where the last process left it. Once the faults are healed, each message must get its answer.
  Task<> talk(BotService& bot);
  /// Each exchange that it was shown stands somewhere, in its own form or the bot's. No branch has a message twice or
  /// out of order, and each belongs to this end user.
  Task<> audit(Store& store) const;

 private:
  struct Shown {
    std::string prompt;
    std::string reply;
  };

  /// Nothing if it failed.
  Task<std::optional<std::string>> ask(Door door, std::string text);
  void show(const Errand& errand, std::string reply);

  World& world_;
  const Scenario& scenario_;
  /// The errand to send next, and whether it goes inside a template.
  std::size_t next_ = 0;
  bool is_wrapped_ = false;
  std::vector<Shown> on_screen_;
  /// All that the bot has answered, on any branch.
  std::vector<Shown> answered_;
};

}  // namespace confab::simulation
