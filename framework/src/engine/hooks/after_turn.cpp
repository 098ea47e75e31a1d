#include <algorithm>
#include <utility>

#include "engine/hooks/contexts.hpp"
#include "engine/hooks/hooks.hpp"
#include "engine/hooks/snapshot.hpp"

namespace confab {
namespace {

/// No user waits for these, and a summary can take many model calls.
constexpr Duration background_deadline = std::chrono::minutes(10);

class AfterTurnContext : public TurnContextOf<AfterTurn> {
 public:
  AfterTurnContext(TurnState& state, const ReadyPlugin& owner)
      : TurnContextOf(state, owner),
        snapshot_(take_snapshot(state.bot, *state.conversation, *state.model, owner, watch_history_read())) {}

  [[nodiscard]] const Error* error() const override { return turn().account.error ? &*turn().account.error : nullptr; }

  /// A hook that has waited for another's summary could offer nothing from the older snapshot, so it gets a new one.
  /// That happens only before its first look, so that what it offers is checked against what it read.
  [[nodiscard]] Snapshot& snapshot() override {
    if (std::exchange(has_looked_, true)) return *snapshot_;
    // The turn's own copy of the conversation may have been evicted since.
    const Conversation* current = bot().conversations->find(conversation());
    if (current != nullptr && current->window().open_turn.empty() && current->window().summary &&
        current->window().summary->as<Summary>()->through > snapshot_->summarized_through()) {
      snapshot_ = take_snapshot(bot(), *current, *turn().model, plugin(), watch_history_read());
      snapshot_->leave_out(forgettings_);
    }
    return *snapshot_;
  }

  Task<> learn_of_forgettings() {
    forgettings_ = co_await read_forgettings(*bot().store, conversation());
    if (snapshot_->leave_out(forgettings_)) co_return;
    Hold lease = bot().hold(conversation());
    co_await lease.load();
    snapshot_ = take_snapshot(bot(), *lease, *turn().model, plugin(), watch_history_read());
    snapshot_->leave_out(forgettings_);
  }

 private:
  std::unique_ptr<RawSnapshot> snapshot_;
  Forgettings forgettings_;
  bool has_looked_ = false;
};

}  // namespace

void start_after_turn(TurnState& turn) {
  BotCore& bot = turn.bot;
  update_vectors(bot, turn.conversation->scope(), turn.user);
  if (bot.assembly.after_turn.empty() || bot.is_unstored(turn.conversation->scope())) return;
  std::vector<std::shared_ptr<AfterTurnContext>> contexts;
  contexts.reserve(bot.assembly.after_turn.size());
  for (const auto& hook : bot.assembly.after_turn)
    contexts.push_back(std::make_shared<AfterTurnContext>(turn, *hook.plugin));

  bot.background.spawn([&bot, contexts = std::move(contexts)]() -> Task<> {
    for (std::size_t at = 0; at < contexts.size(); ++at) {
      const auto& hook = bot.assembly.after_turn[at];
      const auto code = [&hook, context = contexts[at]]() -> Task<> {
        co_await context->learn_of_forgettings();
        co_await hook.value(*context);
      };
      Task<> run = run_plugin_code(bot, *hook.plugin, "after_turn", code, &bot.shutdown,
                                   std::max(background_deadline, bot.config.hook_timeout));
      const auto failure = co_await attempt(in_hook_span(*contexts[at], *hook.plugin, "after_turn", std::move(run)));
      if (!failure || failure->code() == Errc::cancelled) continue;
      const Origin origin = contexts[at]->origin();
      if (co_await origin.is_erased()) co_return;
      bot.environment.log(LogLevel::warning, failure->what());
    }
  });
}

}  // namespace confab
