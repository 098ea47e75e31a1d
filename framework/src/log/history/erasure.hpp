#pragma once

#include <confab/environment.hpp>
#include <confab/store.hpp>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "log/conversations/conversations.hpp"

namespace confab {

/// Runs `change` while nothing else writes to the conversation.
using Exclusively = std::function<Task<>(const Scope& conversation, std::function<Task<>()> change)>;

struct Erasure {
  /// Each is a bot, an owner or a conversation.
  std::vector<Scope> selection;
  /// Erase only the turns that were last written to before this time. A user's and the bot's state then stays.
  std::optional<Time> before;
  /// If there are any, erase only these records of the selected conversation, which goes too if nothing is left.
  SeqRanges spans;
  /// Only report.
  bool dry_run = false;
  /// Also erase the turns that these ids opened in the bot's other conversations, such as groups.
  std::vector<std::string> authors;
  /// Leave the copies in a selected conversation's automatic forks, for one who will come to them anyway.
  bool spares_forks = false;
  /// If false, what is erased may stay in the store's files until a later scrub.
  bool scrub = true;
  /// For a store that is in use.
  Exclusively exclusively;
  /// Told that files have gone, which an upload does with no conversation to report.
  std::function<void()> on_files_erased;

  [[nodiscard]] bool takes_all_of_selection() const { return !before && spans.ranges().empty(); }
};

struct ErasedConversation {
  Scope scope;
  /// How many turns went, if the conversation itself stays.
  std::optional<std::uint64_t> turns;
  /// Their records.
  SeqRanges records;
};

using OnErased = std::function<void(const ErasedConversation&)>;

/// The store's part of a deletion, for which see deletion.hpp. Erases history with all that was made from it and its
/// copies in automatic forks, condemns what services keep of it, and scrubs the store's files. Without `exclusively`,
/// no turn may be running. After a crash every conversation still works, and a second call finishes the job.
/// If it could not read a conversation to pick its turns, it throws `store_unreadable` at the very end.
Task<> erase_history(Environment& environment, Store& store, Erasure erasure, OnErased report);

}  // namespace confab
