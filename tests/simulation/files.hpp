#pragma once

#include <confab/message.hpp>
#include <confab/store.hpp>
#include <cstddef>

#include "bot/service/service.hpp"
#include "simulation/scenario.hpp"

namespace confab::simulation {

/// One of a few images and plain-text documents, so that messages share them.
Part sample_file(std::size_t number);

/// A user who stores and uploads files, forks conversations, their own and others', pins and erases them, and
/// asks for the daily figures. No model answers.
class Archivist {
 public:
  Archivist(World& world, const Scenario& scenario) : world_(world), scenario_(scenario) {}

  /// Some chores side by side, and then one more erasure, after which none of theirs may be unfinished.
  Task<> work(Environment& environment, BotService& bot, Store& store);

 private:
  Task<> do_chores(BotService& bot);
  Task<> do_chore(const Door& door);
  Task<> store_message(const Door& door, Scope conversation);
  Task<> erase(const Door& door, Scope conversation);
  /// Returns whether it succeeded.
  Task<bool> tolerate(Task<> chore);
  Scope some_conversation();

  World& world_;
  const Scenario& scenario_;
};

/// Each reference from `within` down has its bytes and its text, and each file without one is marked for a sweep.
/// After an erasure has finished, such a file can only be one whose message was never stored.
Task<> check_files(World& world, Store& store, Scope within, bool has_erased = false);

}  // namespace confab::simulation
