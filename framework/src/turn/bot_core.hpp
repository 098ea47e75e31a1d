#pragma once

#include <limits>
#include <memory>
#include <optional>

#include "turn/assembly.hpp"
#include "turn/conversation.hpp"

namespace confab {

/// What a bot's turns and commands share.
struct BotCore {
  BotCore(Environment& bot_environment, Config bot_config);

  /// Redacted and of bounded length: fit to be shown and stored.
  [[nodiscard]] Error presentable(const Error& error) const;
  /// The system prompt, the tools, and what stands of the conversation.
  [[nodiscard]] Request view(const Window& window) const;

  Environment& environment;
  const Config config;
  const Assembly assembly;

  std::unique_ptr<Store> owned_store;
  Store* store = nullptr;
  std::optional<Conversations> conversations;

  Supervisor supervisor{environment};
  TaskGroup background{environment};
  /// Every turn passes it, so that one can run with no other beside it.
  Gate turns{std::numeric_limits<std::size_t>::max()};
  /// Requested by `Bot::cancel_all`.
  StopSource shutdown;
};

}  // namespace confab
