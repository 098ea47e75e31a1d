#pragma once

#include <confab/plugin.hpp>
#include <confab/turn.hpp>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace confab {

/// A prompt that nobody typed, such as a reminder, whose answer goes to a chat of some channel.
struct Post {
  /// Of posts with the same id, only the first counts. The last 4,096 ids of a channel are remembered.
  std::string id;
  /// A person or a group, as in "telegram:123".
  std::string to;
  /// As in `Chat`, of channel.hpp.
  std::string topic;
  /// Who asked for it: the post is dropped unless the channel still allows them. Empty, if the bot's file did.
  std::string author;
  /// If empty, no turn runs, and the heading alone is sent.
  std::string prompt;
  /// Plain text, shown above the answer.
  std::string heading;
  /// Plain text, shown if the turn fails, or the bot is paused in that conversation.
  std::string fallback;
};

/// The running bot, as a service sees it.
class Host {
 public:
  virtual ~Host() = default;

  [[nodiscard]] virtual Environment& environment() const = 0;
  /// The plugin's state for the whole bot.
  [[nodiscard]] virtual State state() const = 0;
  /// The plugin's state for one person.
  [[nodiscard]] virtual State state(const User& user) const = 0;
  /// The entry under `users` that has this name or id, else a user with just that id.
  [[nodiscard]] virtual User user(std::string_view id) const = 0;

  /// Runs one turn, after those sent earlier to the same conversation. A failure is an outcome.
  virtual Task<Outcome> send(Prompt prompt, Listener listener = {}) = 0;
  /// Throws for a command that is unknown, not allowed, or fails.
  virtual Task<CommandReply> run_command(CommandLine command) = 0;
  /// Takes a parked turn further, as a command's reply may ask. Nothing if none is parked.
  virtual Task<std::optional<Outcome>> proceed(Address address, Listener listener = {}) = 0;
  /// Returns once the post is durable. Its turn runs later, in the conversation that the chat is in, on the node that
  /// runs the channel. Throws `not_found` if `to` names none of the bot's channels.
  virtual Task<> post(Post post) = 0;

  /// For a service with `on_one_node`, to call before it acts: throws once another node has taken over.
  virtual void check_in_charge() const = 0;
};

struct Service {
  /// Runs until it is cancelled. If it throws, that is logged and it starts again after a pause.
  std::function<Task<>(Host&)> run;
  /// Of the processes that share a store, one runs it and the others stand by. A plugin can have one such service.
  bool on_one_node = false;
};

}  // namespace confab
