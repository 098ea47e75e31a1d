#pragma once

#include <confab/registry.hpp>
#include <deque>
#include <functional>
#include <memory>
#include <string>

#include "bot/service/service.hpp"

namespace confab {

/// What takes the place of the world in a rehearsal. Where one is empty, the real thing runs.
/// `source` is the type of the entry that brought a tool, such as `mcp`, or `confab` for the built-in ones.
struct StandIns {
  /// For each try of each call. `real` is the file's provider, which does no I/O until it is asked. A call that a
  /// plugin makes on the side has no `continuity`.
  std::function<Task<Reply>(const Model& model, ModelCall& call, Provider& real)> model;
  /// Whether providers may ask their services for a model's limits.
  bool looks_up_limits = false;
  /// In place of those two questions to `real`.
  std::function<Task<std::optional<ModelLimits>>(const Model& model, Provider& real)> limits;
  std::function<Task<std::optional<std::int64_t>>(const Model& model, Provider& real)> silent_window;
  /// For the providers and the entries of `tools`, which need the true time, if the bot's environment has another.
  Environment* outside = nullptr;
  /// In place of `real.run`, for every tool.
  std::function<Task<std::string>(ToolContext& context, const std::string& source, const Tool& real)> tool;
  /// Each gives the finder to use for `real`, once, in the file's order. An empty one is dropped.
  std::function<ToolFinder(const std::string& source, ToolFinder real)> tool_finder;
  std::function<TurnToolFinder(const std::string& source, TurnToolFinder real)> turn_tool_finder;
  /// Makes a plugin named `rehearsal`, which runs after the file's.
  std::function<void(PluginSetup&)> plugin;
  /// Whether plugins find the logins that people have made for the real bot.
  bool has_logins = false;
};

/// A bot that runs its file's plugins as they are, but leaves no trace: it has no channel, schedule, retention or
/// tracing, and never touches the store that its file names.
///
/// Read the file with `ConfigUse::rehearsal`. Then `bot().open(store)` with a store of your own, send through
/// `bot().door(this_program)`, and `bot().close()`.
class Rehearsal {
 public:
  /// Throws as `BotService` does.
  Rehearsal(Environment& environment, Config config, StandIns stand_ins);
  Rehearsal(const Rehearsal&) = delete;
  Rehearsal& operator=(const Rehearsal&) = delete;
  ~Rehearsal();

  [[nodiscard]] BotService& bot() const { return *bot_; }
  /// Unlike a door's, it can be had before the bot is open.
  [[nodiscard]] Engine& engine() const;
  /// Waits for what turns have left to the background, such as summaries. The bot must be open.
  Task<> settle() const;

 private:
  Config staged(Config config);

  StandIns stand_ins_;
  std::deque<PluginType> plugin_types_;
  std::deque<ProviderType> provider_types_;
  std::unique_ptr<BotService> bot_;
};

}  // namespace confab
