#include "engine/turn/steps.hpp"

#include <algorithm>
#include <utility>

#include "engine/core/advances.hpp"
#include "engine/hooks/contexts.hpp"

namespace confab {
namespace {

void bill_caught_calls(TurnState& turn, std::int64_t input_tokens) {
  const std::size_t count = std::exchange(turn.caught_calls, 0);
  if (count == 0) return;
  const Call call = unanswered_call(turn.model->model, input_tokens);
  if (turn.ticket.is_null()) {
    turn.account.calls.insert(turn.account.calls.end(), count, call);
  } else {
    turn.ticketed_call = call;
  }
}

Task<Settlement> admit_try(TurnState& turn, const Request& request, std::int64_t tokens) {
  const Scope& conversation = turn.conversation->scope();
  const Model& model = turn.model->model;
  Admit admit = guards_for(turn.bot, conversation, turn.user, model, turn.span);
  // A recovery stands for one try, and an unstored turn has none.
  if (turn.has_failed_try || turn.bot.is_unstored(conversation)) {
    admit = with_advance(turn.bot, std::move(admit), turn.user.name, model,
                         [&turn](StateWrite withdrawal) { turn.withdrawals.push_back(std::move(withdrawal)); });
  }
  Settlement settle;
  if (admit) settle = co_await admit(request, tokens);
  bill_caught_calls(turn, tokens);
  co_return settle;
}

}  // namespace

void find_caught_calls(TurnState& turn) {
  const TurnRecords records = turn.records();
  for (std::size_t at = records.size(); at-- > 0;) {
    if (records[at].as<Step>() != nullptr) break;
    if (records[at].as<Recovery>() != nullptr && pending_calls(turn.conversation->scope(), records.first(at)).empty())
      ++turn.caught_calls;
  }
}

void keep_account(TurnState& turn, CallPlan& plan) {
  plan.admit = [&turn](const Request& request, std::int64_t tokens) { return admit_try(turn, request, tokens); };
  plan.on_billed = [&turn](Call call) {
    turn.ticketed_call.reset();
    turn.has_failed_try = call.failed;
    turn.account.calls.push_back(std::move(call));
  };
}

void close_failed_account(TurnState& turn) {
  if (turn.caught_calls > 0) {
    const Request view = turn.bot.view(turn.conversation->window());
    bill_caught_calls(turn, std::min(turn.scale().of(view), turn.model->model.room()));
  }
  if (const std::optional<Call> call = std::exchange(turn.ticketed_call, {})) turn.account.calls.push_back(*call);
}

}  // namespace confab
