#include "engine/core/advances.hpp"

#include <optional>
#include <utility>
#include <vector>

#include "engine/core/service_bills.hpp"
#include "log/conversations/index_keys.hpp"
#include "log/explain/tally.hpp"

namespace confab {
namespace {

/// A failing store must not cost a reply, and is reported by the writes that matter more.
Task<> write_if_possible(Store& store, StateWrite write) {
  const auto store_it = [&]() -> Task<> {
    if (!write.value) {
      // Even a removal would bring an erased person's name back into the store's files.
      write.expected = StateWrite::Expected{co_await store.read_state(write.scope, write.key)};
      if (!write.expected->value) co_return;
    }
    std::vector<StateWrite> writes{write};
    if (write.value) writes.push_back(index_keys::mark_spent(write.scope, write.key));
    co_await store.write_state(writes);
  };
  co_await attempt(store_it());
}

Task<> nothing_to_settle() { co_return; }

}  // namespace

Call unanswered_call(const Model& model, std::int64_t input_tokens) {
  return service_call(model, std::nullopt, {.input_tokens = input_tokens}, true);
}

Admit with_advance(BotCore& bot, Admit guards, std::string user, const Model& model, OnAdvanceDue on_due) {
  if (!on_due) {
    on_due = [&bot](StateWrite withdrawal) {
      bot.background.spawn([&bot, write = std::move(withdrawal)] { return write_if_possible(*bot.store, write); });
    };
  }
  return [&bot, admit = std::move(guards), payer = Scope{bot.config.name, std::move(user)}, model,
          hand_over = std::move(on_due)](const Request& request, std::int64_t tokens) -> Task<Settlement> {
    Settlement settle;
    if (admit) settle = co_await admit(request, tokens);
    const StateWrite advance =
        single_spending(payer, bot.environment.clock().now(), bot.environment.random(), unanswered_call(model, tokens));
    co_await write_if_possible(*bot.store, advance);
    // No coroutine, so that it also happens for a caller that has been cancelled.
    co_return [settle, hand_over, withdrawal = StateWrite{payer, advance.key}](std::optional<Usage> usage) {
      hand_over(withdrawal);
      return settle ? settle(usage) : nothing_to_settle();
    };
  };
}

void withdraw_in_line(BotCore& bot, Scope conversation, StateWrite withdrawal) {
  bot.background.spawn([&bot, scope = std::move(conversation), write = std::move(withdrawal)]() -> Task<> {
    Hold place = bot.hold(scope);
    co_await place.wait();
    co_await write_if_possible(*bot.store, write);
  });
}

}  // namespace confab
