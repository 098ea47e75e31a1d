#pragma once

#include "bot/channels/lineup.hpp"

/// What `/stop` and an edit do to the errands before them.
namespace confab::channels {

inline bool are_in_one_place(const Errand& one, const Errand& other) {
  return one.chat.room == other.chat.room && one.chat.topic == other.chat.topic;
}

inline bool are_of_one_turn(const Job& one, const Job& other) {
  return one.turn != 0 && one.turn == other.turn && one.errand().conversation == other.errand().conversation;
}

/// Answers each `/stop`, and has each edit replace a message that has not been begun. Only idle jobs are changed.
Task<> settle_interruptions(Station& station, Jobs& jobs);

/// Cancels the turns that a `/stop` or an edit has overtaken, as far as they are running.
void cut_turns_short(const Station& station, Jobs& jobs);

/// The newest job that has the message which `edit` changes, or the end.
Jobs::iterator find_original(Jobs& jobs, Jobs::iterator edit);

/// Whether `edit` is of the last message, which is being answered, and no tool has acted on that.
bool may_supersede(const Station& station, Jobs& jobs, Jobs::iterator edit);

}  // namespace confab::channels
