#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "turn/outcome.hpp"

namespace confab {

/// What a caller brings to a parked turn.
struct Continuation {
  /// One for each awaited call to the caller's tools, or none.
  std::vector<ToolResult> results;
  /// Replace those that the turn had.
  std::optional<TurnSettings> settings;
};

struct BotCore;

/// A configured assistant. All calls are made on the environment's thread.
class BotRuntime {
 public:
  /// Builds the providers and plugins, and throws one `invalid_config` for all that refuse. Touches no store or model.
  BotRuntime(Environment& environment, Config config);
  ~BotRuntime();

  /// Opens the store for writing. All that follows needs it.
  Task<> open();
  /// Uses a store that the caller owns and closes.
  void open(Store& store);
  /// Waits for turns and background work, then closes the store. Needed after `open`, before the bot is destroyed.
  Task<> close();

  /// Runs one turn, after those sent earlier to the same conversation and after finishing its open turn, if any.
  /// A parked turn is closed as cancelled first.
  /// Never throws: a failure is an outcome. Stop it with `cancel`, not by cancelling the awaiting task.
  Task<Outcome> send(Prompt prompt, Listener listener = {});
  /// Finishes the conversation's open turn, if it has one.
  Task<std::optional<Outcome>> resume(Address address, Listener listener = {});
  /// Finishes every open turn that no other process is running, several at once.
  Task<> resume_all(std::function<void(const Outcome&)> on_outcome);
  /// The outcome of the conversation's parked turn, if it has one.
  Task<std::optional<Outcome>> parked(Address address);
  /// Takes the parked turn further; nothing if there is none. Never throws. If `continuation` does not fit, the outcome
  /// is a failure and the turn stays parked.
  Task<std::optional<Outcome>> proceed(Address address, Continuation continuation = {}, Listener listener = {});
  /// Closes the parked turn as cancelled; nothing if there is none.
  Task<std::optional<Outcome>> dismiss(Address address);

  /// Ends the conversation's running turn as cancelled. Returns whether there was one.
  bool cancel(const Address& address);
  /// Cancels every running turn. Messages that wait, or come later, get a cancelled outcome and are not stored.
  void cancel_all();

  /// The built-in slash commands, then those of plugins.
  [[nodiscard]] std::vector<const Command*> commands() const;
  /// Throws for a command that is unknown, not allowed, or fails.
  Task<CommandReply> run_command(CommandLine command);

  [[nodiscard]] const Config& config() const;
  [[nodiscard]] Store& store();
  [[nodiscard]] BotCore& core() { return *core_; }

 private:
  std::unique_ptr<BotCore> core_;
};

}  // namespace confab
