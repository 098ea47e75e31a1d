#pragma once

#include <string>
#include <utility>
#include <vector>

#include "bot/service/service.hpp"
#include "simulation/checker.hpp"

namespace confab::simulation {

/// The users. They send a message that has an id until its outcome stands, and one without only once.
class Clients {
 public:
  Clients(World& world, const Scenario& scenario, Checker& checker);

  /// Runs all conversations side by side, until nothing is left to send or the process is dead.
  Task<> talk(Environment& environment, BotService& bot);
  Task<> resume(BotService& bot);
  Task<> send_last_messages(Environment& environment, BotService& bot);

  /// Of the process that is running, if it has one.
  BotService* second_node = nullptr;

 private:
  struct Standing {
    bool was_sent = false;
    bool is_settled = false;
    int under_way = 0;
  };

  Task<> converse(Environment& environment, BotService& bot, std::size_t conversation);
  Task<> deliver(Environment& environment, BotService& bot, const Errand& errand);
  Task<Outcome> send(Environment& environment, BotService& first_node, const Errand& errand);
  Task<> send_impostor(BotService& bot, const Errand& errand);
  Task<> settle_calls(BotService& bot, const Address& address);
  Task<> type(BotService& bot, const Address& address, std::string line);
  Task<> correct_a_fact(BotService& bot, const Address& address);
  Task<> forget_a_fact(BotService& bot, const Address& address);
  Task<> look_in(BotService& bot, const Address& address);
  Task<> check_operators_record(BotService& bot);
  void hear(const Outcome& outcome);

  World& world_;
  const Scenario& scenario_;
  Checker& checker_;
  /// By errand.
  std::vector<Standing> standings_;
  /// The id and the detail of each entry that the operators' record has acknowledged.
  std::vector<std::pair<std::string, std::string>> recorded_acts_;
  bool has_given_up_poison_ = false;
};

}  // namespace confab::simulation
