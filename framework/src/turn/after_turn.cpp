#include <algorithm>

#include "support/limits.hpp"
#include "support/strings.hpp"
#include "turn/contexts.hpp"
#include "turn/hooks.hpp"

namespace confab {
namespace {

/// No user waits for these, and a summary can take many model calls.
constexpr Duration background_deadline = std::chrono::minutes(10);

Seq summary_seq(const Window& window) { return window.summary ? window.summary->seq : 0; }

class AfterTurnContext : public TurnContextOf<AfterTurn> {
 public:
  AfterTurnContext(TurnState& state, const ReadyPlugin& owner)
      : TurnContextOf(state, owner),
        view_(state.bot.view(state.conversation->window())),
        seen_revision_(state.conversation->window().revision),
        seen_summary_(summary_seq(state.conversation->window())) {}

  [[nodiscard]] const Error* error() const override { return turn().account.error ? &*turn().account.error : nullptr; }
  [[nodiscard]] const Request& view() const override { return view_; }

  Task<bool> offer_summary(Seq through, std::string text) override {
    const auto covered = std::ranges::find(view_.messages, through, &Message::seq);
    if (is_blank(text) || covered == view_.messages.end()) co_return false;
    for (const Message& message : view_.messages) {
      if (message.turn() == covered->turn()) through = message.seq();
    }

    // The write is a task of its own, which this hook's deadline cannot cut in half.
    const auto stored =
        std::make_shared<Offer>(Offer{.summary = {plugin().name, through, seen_summary_,
                                                  excerpt(valid_utf8(std::move(text)), limits::message_bytes)}});
    turn().bot.background.spawn([stored, &bot = turn().bot, scope = conversation(), seen = seen_revision_]() -> Task<> {
      stored->failure = co_await attempt(store_offer(bot, scope, seen, *stored));
      stored->settled->set();
    });
    co_await stored->settled->wait();
    if (stored->failure) throw Error(*stored->failure);
    co_return stored->accepted;
  }

 private:
  struct Offer {
    Summary summary;
    bool accepted = false;
    std::optional<Error> failure;
    std::unique_ptr<Signal> settled = std::make_unique<Signal>();
  };

  static Task<> store_offer(BotCore& bot, const Scope& scope, Seq seen_revision, Offer& offer) {
    const Conversations::Lease conversation(*bot.conversations, scope);
    Gate::Ticket ticket(conversation->line);
    co_await ticket.wait();
    co_await conversation->load();
    if (summary_seq(conversation->window()) != offer.summary.replaces ||
        conversation->window().revision < seen_revision)
      co_return;

    RecordReader since(*bot.store, scope, {.from = seen_revision + 1});
    while (const StoredRecord* stored = co_await since.next()) {
      const Record record = decode_record(*stored);
      if (record.as<Retraction>() != nullptr && record.as<Retraction>()->from <= offer.summary.through) co_return;
    }
    Commit commit;
    commit.add(offer.summary);
    co_await conversation->commit(std::move(commit));
    offer.accepted = true;
  }

  Request view_;
  Seq seen_revision_;
  Seq seen_summary_;
};

}  // namespace

void start_after_turn(TurnState& turn) {
  BotCore& bot = turn.bot;
  if (bot.assembly.after_turn.empty()) return;
  std::vector<std::shared_ptr<AfterTurnContext>> contexts;
  contexts.reserve(bot.assembly.after_turn.size());
  for (const auto& hook : bot.assembly.after_turn)
    contexts.push_back(std::make_shared<AfterTurnContext>(turn, *hook.plugin));

  bot.background.spawn([&bot, contexts = std::move(contexts)]() -> Task<> {
    for (std::size_t at = 0; at < contexts.size(); ++at) {
      const auto& hook = bot.assembly.after_turn[at];
      const auto code = [&hook, context = contexts[at]] { return hook.value(*context); };
      const auto failure = co_await attempt(run_plugin_code(bot, *hook.plugin, "after_turn", code, &bot.shutdown,
                                                            std::max(background_deadline, bot.config.hook_timeout)));
      if (failure && failure->code() != Errc::cancelled) bot.environment.log(LogLevel::warning, failure->what());
    }
  });
}

}  // namespace confab
