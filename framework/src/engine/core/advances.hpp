#pragma once

#include <span>
#include <string>

#include "engine/core/bot_core.hpp"

/// A call is listed only once it has ended, and often much later. So that a crash cannot hide it from `confab usage`,
/// its estimate goes into the store before it is sent, as an advance, and is withdrawn when the call is listed.
namespace confab {

using Admit = decltype(CallPlan::admit);
/// Gets the write that withdraws a try's advance, when that try has ended and `on_billed` has had it.
using OnAdvanceDue = std::function<void(StateWrite)>;

/// A try of which only the size of the request is known.
Call unanswered_call(const Model& model, std::int64_t input_tokens);

/// Stores an advance for each try that `guards`, which may be empty, admit. Call it where `user` cannot be erased
/// meanwhile. By default an advance is withdrawn at once, for those who have stored the call by then.
Admit with_advance(BotCore& bot, Admit guards, std::string user, const Model& model, OnAdvanceDue on_due = {});

/// In the background, once those who now wait for `conversation` have had it.
void withdraw_in_line(BotCore& bot, Scope conversation, StateWrite withdrawal);

/// Also makes `withdrawals`, and counts the turn that has that `end`, if any, in the same write.
Task<> add_to_tally(BotCore& bot, const Scope& conversation, std::span<const Call> calls,
                    std::span<const StateWrite> withdrawals, const TurnEnd* end);

}  // namespace confab
