#pragma once

#include "bot/service/door.hpp"
#include "log/history/operator_record.hpp"

/// The one way by which an operator reaches what is not their own: each use is recorded first.
namespace confab {

struct Oversight {
  /// Doors for this caller reach the conversations of the act's `user`, or everyone's if that is empty.
  Caller caller;
  /// The id of the record's entry.
  std::string entry;
};

/// Throws `not_found` unless the door's caller is an operator: for a `conversation`, just as for one of their own
/// that does not exist, and never with a word on what was asked about.
void require_operator(const Door& bot, const std::string& conversation = {});

/// Does that, and then makes the act durable. For "approved" and "denied", `detail` is the start of a call's key, and
/// is replaced by the calls that it names.
Task<Oversight> oversee(Door bot, OperatorAct act);
/// Adds to an entry that its act was refused, or failed.
Task<> note_failed_act(Door bot, std::string entry, std::string error);

/// For operators. See `read_operator_record`.
Task<std::vector<OperatorEntry>> read_acts(Door bot, std::optional<std::string> after, std::size_t limit);

}  // namespace confab
