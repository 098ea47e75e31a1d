#pragma once

#include <confab/hooks.hpp>
#include <cstdint>
#include <list>

#include "server.hpp"

namespace confab::mcp {

/// Whether the conversation is its author's own, and not a group's.
bool is_in_private(const Context& context);

/// Gives each person a run of the server, or a session with it, of their own, since it may remember what they did.
class Pool {
 public:
  /// With `is_shared`, everyone gets the same run.
  Pool(Environment& environment, TaskGroup& tasks, ServerSettings settings, std::size_t max_runs, bool is_shared);

  /// The run that lists the tools. It goes to the first person who calls one, so that a lone user costs one run.
  [[nodiscard]] Server& first() { return runs_.front().server; }
  /// As `Server::call`. With no run to spare it ends the one that has been idle longest, or waits for one to be idle.
  Task<std::string> call(ToolContext& context, std::string tool);
  Task<> close();

 private:
  struct Run {
    Run(Environment& environment, TaskGroup& tasks, const ServerSettings& settings)
        : server(environment, tasks, settings) {}

    Server server;
    /// Nothing until someone has called it.
    std::optional<std::string> holder;
    /// The holder's state, and the token that it had when this run became theirs. Erasing them takes the token.
    std::optional<State> state;
    std::uint64_t token = 0;
    std::size_t calls = 0;
    std::uint64_t last_used = 0;
  };

  [[nodiscard]] std::string holder_for(const ToolContext& context) const;
  /// The holder's own run, or one that can become that; null if all are busy.
  Run* find_run(const std::string& holder);
  /// Ends the idle runs of people who have been erased, until the pool closes.
  Task<> watch_for_erasures();
  Task<> end_if_erased(Run& run);

  Environment& environment_;
  TaskGroup& tasks_;
  ServerSettings settings_;
  std::size_t max_runs_;
  bool is_shared_;
  /// None is ever removed, since a server's tasks refer to it.
  std::list<Run> runs_;
  std::uint64_t uses_ = 0;
  Signal some_idle_;
  bool is_watching_ = false;
  Signal closed_;
};

}  // namespace confab::mcp
