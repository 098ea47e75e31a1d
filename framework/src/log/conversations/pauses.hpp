#pragma once

#include <confab/store.hpp>
#include <confab/turn.hpp>
#include <optional>
#include <string>
#include <vector>

/// The bot's list of its paused conversations. It is written with their checkpoints, which have the last word.
namespace confab {

struct HandoffMark;

struct PausedConversation {
  Scope scope;
  /// `waiting` or `taken`.
  Handoff state = Handoff::waiting;
  Time since;
  /// The operator who has it.
  std::string by;
  std::string reason;
};

struct PausedPage {
  std::vector<PausedConversation> conversations;
  /// For the next page; nothing at the end.
  std::optional<std::string> next;
};

/// Nothing unless it is paused.
Task<std::optional<PausedConversation>> read_pause(Store& store, Scope conversation);
/// Those that wait and then those that are taken, each longest first. It reads only what it gives.
Task<PausedPage> read_paused_page(Store& store, std::string bot, std::optional<std::string> after, std::size_t limit);

/// Adds to `writes` what follows from a change of the conversation's `Checkpoint::pause`.
void relist_pause(const Scope& conversation, const std::optional<HandoffMark>& before,
                  const std::optional<HandoffMark>& after, std::vector<StateWrite>& writes);
/// For when all of `within` is erased.
Task<> unlist_pauses(Store& store, Scope within);

/// Throws `refused` if its user would never be shown what an operator adds to it.
Task<> require_reachable_user(Store& store, Scope conversation);

}  // namespace confab
