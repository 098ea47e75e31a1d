#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "turn/outcome.hpp"

namespace confab {

/// One of a bot's conversations.
struct Address {
  std::string owner = "local";
  std::string conversation = "default";
};

struct Prompt {
  Address to;
  std::vector<Part> parts;
  /// Makes sending safe to repeat.
  std::optional<std::string> id;
  /// The owner, if empty.
  std::string author;
  /// A JSON object, or empty.
  std::string metadata;
};

struct BotCore;

/// A configured assistant. All calls are made on the environment's thread.
class Bot {
 public:
  /// Builds the providers and plugins, and throws one `invalid_config` for all that refuse. Touches no store or model.
  Bot(Environment& environment, Config config);
  ~Bot();

  /// Opens the store for writing. All that follows needs it.
  Task<> open();
  /// Uses a store that the caller owns and closes.
  void open(Store& store);
  /// Waits for turns and background work, then closes the store. Needed after `open`, before the bot is destroyed.
  Task<> close();

  /// Runs one turn, after those sent earlier to the same conversation and after finishing its open turn, if any.
  /// Never throws: a failure is an outcome. Stop it with `cancel`, not by cancelling the awaiting task.
  Task<Outcome> send(Prompt prompt, Listener listener = {});
  /// Finishes the conversation's open turn, if it has one.
  Task<std::optional<Outcome>> resume(Address address, Listener listener = {});
  /// Finishes every open turn, several at once.
  Task<> resume_all(std::function<void(const Outcome&)> on_outcome);
  /// Ends the conversation's running turn as cancelled. Returns whether there was one.
  bool cancel(const Address& address);
  /// Cancels every running turn. Messages that wait, or come later, get a cancelled outcome and are not stored.
  void cancel_all();

  /// The built-in slash commands, then those of plugins.
  [[nodiscard]] std::vector<const Command*> commands() const;
  /// Runs `line`, which starts with a slash. Throws for a command that is unknown or fails.
  Task<CommandReply> run_command(Address address, std::string line);

  [[nodiscard]] const Config& config() const;
  [[nodiscard]] Store& store();

 private:
  std::unique_ptr<BotCore> core_;
};

}  // namespace confab
