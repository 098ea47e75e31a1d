#pragma once

#include <span>
#include <vector>

#include "log/transcript/record.hpp"

/// What follows from the records of one turn.
namespace confab {

using TurnRecords = std::span<const Record>;

/// The newest record of type `T`, or null.
template <class T>
const T* last_of(TurnRecords turn) {
  for (auto record = turn.rbegin(); record != turn.rend(); ++record) {
    if (const T* body = record->as<T>()) return body;
  }
  return nullptr;
}

/// The user's first message, or null.
const Message* prompt_of(TurnRecords turn);
/// All of the user's messages.
std::vector<Message> prompts_of(TurnRecords turn);
/// The first of them with the parts of all; one without parts if there is none.
Message whole_prompt_of(TurnRecords turn);
/// The user's message that was sent with this id, or null.
const Message* prompt_with_id(TurnRecords turn, const std::string& id);
/// The ids that were sent with its messages.
std::vector<std::string> ids_of(TurnRecords turn);
/// The records from the newest message that joined it; all of them if none has.
TurnRecords since_last_prompt(TurnRecords turn);
/// The newest assistant message, or null.
const Message* last_reply_of(TurnRecords turn);

bool has_transient_calls(TurnRecords turn);

/// The messages as a model sees them, with the notes attached. Once the turn is over, each transient call and its
/// result give way to one line.
std::vector<Message> view_of(TurnRecords turn, bool over);

struct PendingCall {
  ToolCall call;
  /// Stable across restarts.
  std::string key;
  /// Its intent was stored, so it may have run.
  bool started = false;
};

/// The calls of the newest reply that have no result.
std::vector<PendingCall> pending_calls(const Scope& conversation, TurnRecords turn);

/// Where the turn leaves a hand-off.
inline Handoff handoff_of(TurnRecords turn) {
  const auto* mark = last_of<HandoffMark>(turn);
  return mark != nullptr ? mark->state : Handoff::none;
}

/// Null unless the turn is parked now.
const Parked* parking_of(TurnRecords turn);
/// Empty unless the turn is parked now.
std::vector<AwaitedCall> awaited_calls(const Scope& conversation, TurnRecords turn);

/// For its latest outcome: those that an earlier one, of its parking, has given are left out.
std::vector<Attachment> files_for_user(TurnRecords turn);

/// The outcome of a turn that ended so, and whose last reply had `text`.
Outcome make_outcome(const Scope& conversation, std::optional<std::string> id, std::uint64_t turn, const TurnEnd& end,
                     std::string text);
/// The outcome of a turn that is closed or parked.
Outcome recorded_outcome(const Scope& conversation, TurnRecords turn);

/// The outcome of a turn, for the sender of a message that joined it.
Outcome joined_outcome(Outcome outcome, std::optional<std::string> id);

/// Whether it is closed or parked.
inline bool is_settled(TurnRecords turn) { return last_of<TurnEnd>(turn) != nullptr || parking_of(turn) != nullptr; }

}  // namespace confab
