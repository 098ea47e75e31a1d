#pragma once

#include <confab/plugin.hpp>
#include <confab/turn.hpp>
#include <functional>
#include <optional>
#include <string>

namespace confab {

/// The running bot, as a service sees it.
class Host {
 public:
  virtual ~Host() = default;

  [[nodiscard]] virtual Environment& environment() const = 0;
  /// The plugin's state for the whole bot.
  [[nodiscard]] virtual State state() const = 0;

  /// Runs one turn, after those sent earlier to the same conversation. A failure is an outcome.
  virtual Task<Outcome> send(Prompt prompt, Listener listener = {}) = 0;
  /// Throws for a command that is unknown, not allowed, or fails.
  virtual Task<CommandReply> run_command(CommandLine command) = 0;
  /// Takes a parked turn further, as a command's reply may ask. Nothing if none is parked.
  virtual Task<std::optional<Outcome>> proceed(Address address, Listener listener = {}) = 0;
};

struct Service {
  /// Runs until it is cancelled. If it throws, that is logged and it starts again after a pause.
  std::function<Task<>(Host&)> run;
};

}  // namespace confab
