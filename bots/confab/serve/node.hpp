#pragma once

#include <confab/async.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "turn/runtime.hpp"

namespace confab::serve {

/// The running server, as route modules see it. It outlives them.
class Node {
 public:
  virtual ~Node() = default;

  [[nodiscard]] virtual Environment& environment() = 0;
  /// For turns that outlive their connection. Draining waits for these tasks; when its time is up it calls
  /// `BotRuntime::cancel_all`, and only later cancels them.
  [[nodiscard]] virtual TaskGroup& turns() = 0;
  /// Where other nodes reach this one, without a final slash: `--advertise`, else the address that it listens on.
  [[nodiscard]] virtual const std::string& url() const = 0;
  [[nodiscard]] virtual bool is_draining() const = 0;

  /// Null if there is none. The pointer keeps this version of the bot open across a reload, so hold it for as long as
  /// a request or a turn uses it, and no longer. `store()` is the same store in every version.
  [[nodiscard]] virtual std::shared_ptr<BotRuntime> bot(std::string_view name) const = 0;
  [[nodiscard]] virtual std::vector<std::shared_ptr<BotRuntime>> bots() const = 0;
  /// As `BotRuntime::cancel`, but also reaches a turn that began before a reload.
  virtual bool cancel(std::string_view bot, const Address& address) = 0;

  /// Adds a turn's status and usage to the metrics and the log. Call it once for each turn that ran.
  virtual void count_turn(std::string_view bot, const Outcome& outcome) = 0;
};

}  // namespace confab::serve
