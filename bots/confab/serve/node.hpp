#pragma once

#include <list>

#include "bot/service/service.hpp"

namespace confab::serve {

/// The running server, as routes see it. It outlives them.
class Node {
 public:
  virtual ~Node() = default;

  [[nodiscard]] virtual Environment& environment() = 0;
  [[nodiscard]] virtual bool is_draining() const = 0;
  [[nodiscard]] virtual bool keeps_chats() const = 0;
  /// In the order of the command line. A route reaches them through `Call::bot`.
  [[nodiscard]] virtual std::list<BotService>& bots() = 0;
};

}  // namespace confab::serve
