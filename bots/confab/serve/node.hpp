#pragma once

#include <confab/async.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "turn/progress.hpp"
#include "turn/runtime.hpp"

namespace confab::serve {

class ServedStore;

/// The running server, as route modules see it. It outlives them.
class Node {
 public:
  virtual ~Node() = default;

  [[nodiscard]] virtual Environment& environment() = 0;
  /// For turns that outlive their connection. Draining waits for these tasks, and never cancels them.
  [[nodiscard]] virtual TaskGroup& turns() = 0;
  /// Where other nodes reach this one, without a final slash: `--advertise`, else the address that it listens on.
  [[nodiscard]] virtual const std::string& url() const = 0;
  [[nodiscard]] virtual bool is_draining() const = 0;

  /// Null if there is none. The pointer keeps this version of the bot open across a reload, so hold it for as long as
  /// a request or a turn uses it, and no longer.
  [[nodiscard]] virtual std::shared_ptr<BotRuntime> bot(std::string_view name) const = 0;
  [[nodiscard]] virtual std::vector<std::shared_ptr<BotRuntime>> bots() const = 0;
  /// The same for every version of that bot, which must exist. Several bots may have one.
  [[nodiscard]] virtual ServedStore& store(std::string_view bot) const = 0;

  /// The turn that this node is running in the conversation, whoever began it; or null.
  [[nodiscard]] virtual std::shared_ptr<Progress> running_turn(const Scope& conversation) const = 0;
  /// Starts to finish the conversation's open turn, which nobody seems to be running.
  virtual void take_over(const Scope& conversation) = 0;
  /// Has what was erased from the bot's store removed from its files too: soon, and at the latest when draining.
  virtual Task<> scrub_soon(std::string bot) = 0;
};

}  // namespace confab::serve
