#pragma once

#include "engine/hooks/asker.hpp"
#include "engine/hooks/turn_state.hpp"

namespace confab {

/// Whether a model has answered the turn's message with calls. Those that a client sends along do not count.
inline bool has_been_sent(TurnRecords turn) { return last_of<Step>(since_last_prompt(turn)) != nullptr; }
/// The number of the first of the user's messages that the turn's next request is the first to carry.
Seq first_unsent(const TurnState& turn);

class InView;
struct Intent;
using Recollection = std::function<Task<std::vector<Hit>>(const InView& in_view, const Intent& intent)>;

/// What `look` finds for the turn's message, unless that has been sent or calls for nothing. A failure is remarked on,
/// and the turn goes on without.
Task<std::vector<Hit>> recall_with(TurnState& turn, const Asker& asker, const Request& view, std::size_t max_bytes,
                                   Recollection look);

/// See `BeforeSend::recall`.
Task<std::vector<Hit>> recall_for(TurnState& turn, const Asker& asker, const Request& view, std::size_t max_bytes);

}  // namespace confab
