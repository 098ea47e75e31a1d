#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/hooks/turn_state.hpp"
#include "engine/window/waiting.hpp"

namespace confab {

/// The messages that have joined a turn while this process ran it, and whose senders wait for its outcome.
class Joiners {
 public:
  /// Before a model call: stores and acknowledges those at the head of the line that may join. Returns whether there
  /// were any. The others wait on, so only a failed commit throws.
  Task<bool> admit(TurnState& turn);
  /// They return it once the conversation's line has reached them.
  void tell(const Outcome& outcome) const;

 private:
  Task<> store(TurnState& turn, std::shared_ptr<Waiting> next, Commit commit);

  std::vector<std::shared_ptr<Waiting>> admitted_;
};

/// Where the messages begin that have joined the turn since its last reply. Nothing if there are none, or no reply.
std::optional<Seq> start_of_unanswered_joiners(TurnRecords turn);

}  // namespace confab
