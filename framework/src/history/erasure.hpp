#pragma once

#include <confab/environment.hpp>
#include <confab/store.hpp>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace confab {

struct Erasure {
  /// Each is a bot, an owner or a conversation.
  std::vector<Scope> selection;
  /// Erase only the turns that were last written to before this time. A user's and the bot's state then stays.
  std::optional<Time> before;
  /// Only report.
  bool dry_run = false;
};

struct ErasedConversation {
  Scope scope;
  /// How many turns went, if the conversation itself stays.
  std::optional<std::uint64_t> turns;
};

/// Erases history with all that was made from it, and scrubs the store's files. No turn may be running in the
/// selection. After a crash every conversation still works, and a second call finishes the job.
Task<> erase_history(Store& store, Erasure erasure, std::function<void(const ErasedConversation&)> report);

}  // namespace confab
