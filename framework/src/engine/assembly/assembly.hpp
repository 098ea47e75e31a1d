#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "engine/assembly/toolbox.hpp"
#include "engine/window/window.hpp"
#include "models/request/roster.hpp"

namespace confab {

/// Something that a plugin added.
template <class T>
struct Owned {
  const ReadyPlugin* plugin;
  T value;
};

struct Guard {
  Hook<GuardedCall> admit;
  Hook<GuardedCall> settle;
};

/// What a bot's file makes: providers, hooks, tools and commands. Only a model's limits and the tools that are found
/// change while the bot runs.
class Assembly {
 public:
  /// Throws one `invalid_config` for all the factories that refuse.
  Assembly(Environment& environment, const Config& config, std::vector<Command> builtin_commands);

  Roster models;
  std::vector<Owned<Hook<BeforeTurn>>> before_turn;
  std::vector<Owned<Hook<BeforeSend>>> before_send;
  std::vector<Owned<Hook<AfterReceive>>> after_receive;
  std::vector<Owned<Hook<BeforeTool>>> before_tool;
  std::vector<Owned<Hook<AfterTool>>> after_tool;
  std::vector<Owned<Hook<AfterTurn>>> after_turn;
  std::vector<Owned<Guard>> guards;
  Toolbox tools;
  std::vector<Owned<TurnToolFinder>> turn_tool_finders;
  std::vector<Owned<Command>> commands;
  std::vector<Owned<std::shared_ptr<Service>>> services;
  std::vector<Owned<std::function<Task<>()>>> on_close;
  std::vector<Checkup> checkups;
  std::vector<Owned<std::shared_ptr<const KeptList>>> kept_lists;
  std::vector<std::shared_ptr<const Login>> logins;
  std::shared_ptr<class Collections> collections;
  /// Nothing unless a plugin allows hand-offs.
  std::optional<HandoffWords> handoff;
  /// By channel: set when this process adds to its outbox or to one of its queues.
  std::map<std::string, Signal> queued;
  TaskGroup plugin_tasks;
  Horizon horizon;

 private:
  void name_cut_limits(ReadyModel& ready);

  std::deque<ReadyPlugin> plugins_;
  /// By plugin: its name, and what its options come to.
  std::vector<std::string> cutters_;
};

/// The name of the plugin, tool source or channel that is being made.
const std::string& plugin_name(const PluginSetup& setup);

}  // namespace confab
