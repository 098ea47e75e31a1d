#pragma once

#include "engine/hooks/turn_state.hpp"

/// The steps of a turn, which turn.cpp takes in a loop.
namespace confab {

/// Gets the turn's next reply: runs `before_send`, stores the new notes, and takes a plugin's answer or else the chosen
/// model's. When that model fails, it does all this again for each of its fallbacks.
Task<Reply> ask(TurnState& turn, BeforeSend::Occasion occasion);

/// Runs the newest reply's unanswered calls side by side, and stores each result as it comes. A call that was started
/// before a crash is started again only if its tool is idempotent. It throws only after every call has ended.
/// Returns those that must wait, for consent or for the caller.
Task<std::vector<Parked::Call>> run_pending_calls(TurnState& turn);

/// The results for those calls of a new reply whose tools the bot has, but its request did not offer.
std::vector<MessageFields> refuse_withheld_tools(const TurnState& turn, const std::vector<Part>& reply);

/// For a call to one of the caller's strict tools: how its arguments break the schema, in words for the model.
std::optional<std::string> fault_if_strict(const TurnSettings& settings, const ToolCall& call);

/// The result of a call that the turn's end leaves unanswered.
MessageFields abandoned_result(const PendingCall& call);

// What a crash would hide from `confab usage`. A plain turn stores nothing for it: each recovery that finds no tool
// call pending stands for one try, of the size of the request that it then makes.

void find_caught_calls(TurnState& turn);
/// Sets `plan.admit` and `plan.on_billed`.
void keep_account(TurnState& turn, CallPlan& plan);
/// Counts the caught calls for which no request was made.
void close_failed_account(TurnState& turn);

// What providers keep between calls and across crashes.

/// For a new attempt of the turn's chosen model. It ends the duties of the attempt before.
std::shared_ptr<Continuity> make_continuity(TurnState& turn);

/// For the turn's chosen model.
Lessons lessons_for(const TurnState& turn);

/// In a recovery: if a generation for the next reply can be picked up, settles on its model.
Task<> load_ticket(TurnState& turn);

/// Tells the provider that its reply is durable, or given up.
void settle_duties(TurnState& turn);

}  // namespace confab
