#pragma once

#include <confab/environment.hpp>
#include <confab/store.hpp>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace confab {

/// Runs `change` while nothing else writes to the conversation.
using Exclusively = std::function<Task<>(const Scope& conversation, std::function<Task<>()> change)>;

struct Erasure {
  /// Each is a bot, an owner or a conversation.
  std::vector<Scope> selection;
  /// Erase only the turns that were last written to before this time. A user's and the bot's state then stays.
  std::optional<Time> before;
  /// Only report.
  bool dry_run = false;
  /// Also erase the turns that these ids opened in the bot's other conversations, such as groups.
  std::vector<std::string> authors;
  /// If false, what is erased may stay in the store's files until a later scrub.
  bool scrub = true;
  /// For a store that is in use; turn/live_erasure.hpp sets it.
  Exclusively exclusively;
};

struct ErasedConversation {
  Scope scope;
  /// How many turns went, if the conversation itself stays.
  std::optional<std::uint64_t> turns;
};

/// Erases history with all that was made from it, and scrubs the store's files. Without `exclusively`, no turn may
/// be running. After a crash every conversation still works, and a second call finishes the job.
/// If it could not read a conversation to pick its turns, it throws `store_unreadable` at the very end.
Task<> erase_history(Store& store, Erasure erasure, std::function<void(const ErasedConversation&)> report);

/// Erases one message, with its notes and id if it is a user's, the summaries that cover it and the conversation's
/// provider handles. It does not scrub. Throws `not_found`, or `refused` for a message of an open turn.
/// No turn may be running in the conversation.
Task<> erase_message(Store& store, Scope conversation, Seq seq);

/// Erases the records `from` to `to`, with the summaries that cover them, the state that points to them, and the
/// provider handles. Of a turn that lies only partly among them, the records that give it its shape stay.
/// It does not scrub, and no turn may be running in the conversation.
Task<> erase_span(Store& store, Scope conversation, Seq from, Seq to);

}  // namespace confab
