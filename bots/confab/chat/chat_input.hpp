#pragma once

#include <confab/environment.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "chat/keyboard.hpp"
#include "chat/typed_ahead.hpp"

namespace confab::cli {

/// Where a chat's messages and commands come from: a person at a terminal, or the lines of stdin.
class ChatInput {
 public:
  virtual ~ChatInput() = default;

  /// The next entry, as valid UTF-8; none at the end. Throws `too_large` for one that is, and may be called again.
  virtual Task<std::optional<std::string>> next() = 0;
  /// Nothing unless it is interactive. Not during a `next`.
  virtual TypedAhead typed_ahead() { return {}; }
  /// Reaches the running `next`.
  virtual void nudge(Nudge nudge) = 0;
  /// Replaces what the Up key recalls.
  virtual void set_history(const std::vector<std::string>& lines) = 0;
  /// Tells what was sent before something was shown. Not during a `next`.
  [[nodiscard]] virtual InputProgress progress() const = 0;
  [[nodiscard]] virtual bool is_interactive() const = 0;
};

/// `commands` are for completion, and have their slashes.
std::unique_ptr<ChatInput> make_chat_input(Environment& environment, std::vector<std::string> commands);

}  // namespace confab::cli
