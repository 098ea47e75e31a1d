#pragma once

#include <confab/state.hpp>
#include <cstdint>
#include <optional>

#include "bot/channels/errand.hpp"

/// What becomes of an edit once its message has left the queue.
namespace confab::channels {

enum class Edited : std::uint8_t {
  /// The platform calls it an edit, but it reads as before.
  nothing,
  last_message,
  /// The last message, on which a tool has acted.
  acted_on,
  older_message,
  /// A message in a group that has only now come to address the bot.
  unheard_message,
};

/// For `last_message`, it makes `edit` all that is to be sent in place of that turn, which it `undoes`.
Task<Edited> match_edit(Store& store, Scope conversation, Errand& edit);

/// Whether `edit` leaves a message with these parts as it is.
bool changes_nothing(const Errand& edit, const std::vector<Part>& parts);

/// Makes it a message of its own, which says that it is an edit.
void mark_as_edit(Errand& edit);

/// Keeps an edit's words for its author's next message.
Task<StateWrite> note_edit(State state, const Errand& edit, Time now);
/// Puts those words before `message`. The write, if any, forgets them.
Task<std::optional<StateWrite>> take_noted_edits(State state, Errand& message);

}  // namespace confab::channels
