#include "engine/turn/misfits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "engine/hooks/demands.hpp"
#include "engine/turn/steps.hpp"
#include "models/request/output_check.hpp"
#include "models/request/output_words.hpp"

namespace confab {
namespace {

constexpr std::size_t quoted_misfit_bytes = 2000;

bool is_tool_round(const Record& record) { return record.as<Step>() != nullptr && record.as<Step>()->misfit.empty(); }

/// Of the next reply.
int count_misfits(TurnRecords turn) {
  int count = 0;
  for (auto record = turn.rbegin(); record != turn.rend() && !is_tool_round(*record); ++record)
    count += record->as<Step>() != nullptr ? 1 : 0;
  return count;
}

/// A call that would go back to the model with an error is not the call that was required.
std::optional<Misfit> misfit_of_strict_calls(const TurnState& turn, const Reply& reply) {
  const auto* settings = last_of<TurnSettings>(turn.records());
  if (settings == nullptr) return std::nullopt;
  for (const Part& part : reply.parts) {
    const auto* call = part.as<ToolCall>();
    if (std::optional<std::string> fault = call != nullptr ? fault_if_strict(*settings, *call) : std::nullopt)
      return Misfit{fmt::format("its arguments for `{}` do not fit the tool's schema", call->name), std::move(*fault)};
  }
  return std::nullopt;
}

}  // namespace

void expect_reply(TurnState& turn, Request& view) {
  add_demands(turn, view);
  turn.output = view.output;
  turn.required_call = view.required_call;
  if ((!turn.output && !turn.required_call) || count_misfits(turn.records()) == 0) return;
  if (turn.correction.empty()) {
    const Note from_before_crash = correction_of("", 0, last_of<Step>(turn.records())->misfit, view);
    turn.correction.emplace_back(MessageFields{.parts = {from_before_crash}});
  }
  view.messages.insert(view.messages.end(), turn.correction.begin(), turn.correction.end());
}

std::optional<Step> step_if_misfit(TurnState& turn, Reply& reply) {
  if (!turn.output && !turn.required_call) return std::nullopt;
  const Request asked{.tools = turn.offered_tools, .output = turn.output, .required_call = turn.required_call};
  std::optional<Misfit> misfit = hold_to(asked, reply);
  if (!misfit && asked.required_call) misfit = misfit_of_strict_calls(turn, reply);
  turn.correction.clear();
  if (!misfit) {
    turn.output.reset();
    turn.required_call.reset();
    return std::nullopt;
  }

  turn.account.stop = reply.stop;
  // A plugin would only say the same again.
  if (turn.account.model.empty())
    throw Error(Errc::invalid_output,
                fmt::format("{}, with a reply that does not fit: {}", turn.account.why, misfit->fault));
  const int tries = count_misfits(turn.records()) + 1;
  const std::string what = fmt::format("reply {} of {} does not fit: {}", tries, most_output_tries, misfit->fault);
  if (misfit->is_final || tries >= most_output_tries) {
    turn.note_change("confab", what);
    throw no_fitting_reply(*misfit, tries);
  }
  turn.on_reset();
  turn.on_notice(what);
  const Note correction = correction_of(reply.text(), quoted_misfit_bytes, misfit->fault_in_full, asked);
  turn.correction.emplace_back(MessageFields{.parts = {correction}});
  return Step{turn.account.usage, turn.account.changes, turn.account.calls, std::move(misfit->fault)};
}

std::ptrdiff_t count_tool_rounds(TurnRecords turn) { return std::ranges::count_if(turn, is_tool_round); }

}  // namespace confab
