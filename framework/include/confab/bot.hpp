#pragma once

#include <confab/pending.hpp>
#include <confab/registry.hpp>
#include <confab/turn.hpp>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// A bot inside another program. docs/embedding.md shows how.
namespace confab {

/// A tool that is a plain function. It runs on a worker thread, so it may block, and several calls may run at once.
/// The arguments fit the tool's schema, and what it throws goes to the model as an error.
Tool blocking_tool(ToolSpec spec, std::function<std::string(const Json& arguments)> run);

struct BotSetup {
  /// Offered beside those of the YAML.
  std::vector<Tool> tools;
  /// Adds the program's own plugins, stores and providers, which the YAML can then name.
  std::function<void(Registry&)> extend;
  /// Gets messages without secrets, from any thread. Without it, nothing is logged.
  std::function<void(LogLevel, const std::string&)> log;
  /// Where the bot runs, in a strand; by default on a thread of its own. Its context must outlive the `Bot`, and must
  /// run until the bot has closed.
  boost::asio::any_io_executor executor;
};

/// What came of a slash command.
struct CommandOutcome {
  /// Its `proceed` and `send` have been seen to; the rest is the caller's.
  CommandReply reply;
  /// The turn that it led to, as `/approve` and `/retry` do.
  std::optional<Outcome> turn;
  /// The command is unknown, is not allowed, or failed.
  std::optional<Error> error;
};

/// A bot with the built-in providers, stores and plugins. It installs no signal handler and writes to no stream.
///
/// Each call is safe from any thread, a listener's too, and returns at once. A failure is part of its result.
class Bot {
 public:
  /// Throws `invalid_config`. A bot with its own thread also opens its store now, and throws if it cannot; one on the
  /// caller's executor opens it there, and gives that failure as the result of each call.
  static Bot from_file(const std::filesystem::path& file, BotSetup setup = {});
  /// Likewise. Paths start from the current folder, and `name` defaults to `embedded`.
  static Bot from_yaml(std::string_view yaml, BotSetup setup = {});

  Bot(Bot&& other) noexcept;
  Bot& operator=(Bot&& other) noexcept;
  /// Cancels every turn and closes. It waits for that if the bot has its own thread and this is another.
  ~Bot();

  /// One turn, after those sent earlier to the same conversation. A listener is called on the bot's thread.
  Pending<Outcome> send(Prompt prompt, Listener listener = {});
  /// Likewise, in the default conversation.
  Pending<Outcome> send(std::string text, Listener listener = {});
  /// Runs a slash command, and then the turn that it asks for, if any.
  Pending<CommandOutcome> command(const CommandLine& line, Listener listener = {});

  /// The conversation's parked turn, if it has one, from an earlier run of the program too.
  [[nodiscard]] Pending<std::optional<Outcome>> parked(const Address& address = {});
  /// Takes the parked turn further, with the results of the calls to `TurnSettings::tools`. Nothing if none is parked.
  Pending<std::optional<Outcome>> proceed(const Address& address, std::vector<ToolResult> results,
                                          Listener listener = {});

  /// Cancels the turns that have been sent to the conversation so far, running or waiting.
  void cancel(Address address = {});
  /// Finishes what has been sent, then closes the store; the result is its failure, if any. Later calls are cancelled.
  Pending<std::optional<Error>> close();

 private:
  class Core;

  Bot(std::string_view yaml, const std::filesystem::path& file, BotSetup setup);

  std::shared_ptr<Core> core_;
};

}  // namespace confab
