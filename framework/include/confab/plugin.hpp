#pragma once

#include <confab/hooks.hpp>
#include <confab/options.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace confab {

struct Tool {
  ToolSpec spec;
  /// Safe to start again when a crash hid its outcome.
  bool idempotent = false;
  /// Then it is cancelled, and the model is told that the outcome is unknown.
  Duration timeout = std::chrono::seconds(60);
  /// Returns the result. The arguments are a JSON object. What it throws goes to the model as an error.
  std::function<Task<std::string>(ToolContext&)> run;
};

class CommandContext : public Context {
 public:
  /// What follows the command's name, without white space around it.
  [[nodiscard]] virtual const std::string& argument() const = 0;
  /// Waits for the turns that are under way. The result is valid as long as this context is.
  virtual Task<std::unique_ptr<Snapshot>> snapshot() = 0;
};

/// What the front end does after a command, in this order.
struct CommandReply {
  /// Shown to the user.
  std::string text;
  /// The same owner's conversation to go on in.
  std::optional<std::string> switch_to;
  /// Added to the next message.
  std::vector<Part> attach;
  /// Sent as the user's message, if not empty.
  std::vector<Part> send;
};

/// A slash command, which every front end offers.
struct Command {
  /// Without the slash.
  std::string name;
  /// Such as "[NAME]".
  std::string argument;
  std::string help;
  /// It reaches this machine's files, so only the terminal offers it.
  bool local_only = false;
  std::function<Task<CommandReply>(CommandContext&)> run;
  /// By default, `hook_timeout`.
  std::optional<Duration> timeout;
};

template <class HookContext>
using Hook = std::function<Task<>(HookContext&)>;

/// Given to a plugin's factory, and valid only during that call. What is added lives as long as the bot.
class PluginSetup {
 public:
  virtual ~PluginSetup() = default;

  [[nodiscard]] virtual const Options& options() const = 0;
  [[nodiscard]] virtual Environment& environment() const = 0;
  [[nodiscard]] virtual const std::vector<Model>& models() const = 0;

  /// Before the first model call, each tool round, fallback and recovery; not before a plain retry.
  virtual void before_send(Hook<BeforeSend> hook) = 0;
  /// On each reply before it is stored, and once for every failing turn.
  virtual void after_receive(Hook<AfterReceive> hook) = 0;
  virtual void before_tool(Hook<BeforeTool> hook) = 0;
  virtual void after_tool(Hook<AfterTool> hook) = 0;
  virtual void after_turn(Hook<AfterTurn> hook) = 0;

  /// `admit` runs before each try of a model call, and can only refuse it, by throwing `refused`. `settle` runs after
  /// each try that it admitted, unless the process dies first. Either may be empty.
  virtual void guard(Hook<GuardedCall> admit, Hook<GuardedCall> settle) = 0;

  virtual void add_tool(Tool tool) = 0;
  virtual void add_command(Command command) = 0;
};

}  // namespace confab
