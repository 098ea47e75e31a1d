#include "engine/hooks/before_turn.hpp"

#include <algorithm>
#include <iterator>
#include <memory>
#include <utility>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "engine/hooks/contexts.hpp"
#include "engine/window/aside.hpp"
#include "log/conversations/pauses.hpp"

namespace confab {
namespace {

const std::optional<HandoffMark>& pause_in(const TurnState& turn) {
  return turn.conversation->window().checkpoint.pause;
}

class BeforeTurnContext : public TurnContextOf<BeforeTurn> {
 public:
  BeforeTurnContext(TurnState& state, const ReadyPlugin& owner, Handoff so_far)
      : TurnContextOf(state, owner), state_(so_far) {}

  void answer(std::string text) override { answered = valid_utf8(std::move(text)); }
  [[nodiscard]] Handoff handoff() const override { return state_; }

  Task<> pause(const PauseRequest& request) override {
    if (is_paused(state_)) co_return;
    co_await require_pausable(turn());
    requested = request;
    state_ = Handoff::waiting;
  }
  void resume() override {
    requested.reset();
    state_ = Handoff::none;
  }

  std::optional<std::string> answered;
  std::optional<PauseRequest> requested;

 private:
  Handoff state_;
};

void note_pause_as_reason(TurnState& turn) {
  turn.account.model.clear();
  turn.account.why = "the bot is paused, for a person to answer";
}

}  // namespace

Task<> require_pausable(const TurnState& turn) {
  const Scope& conversation = turn.conversation->scope();
  if (!turn.bot.assembly.handoff)
    throw Error(Errc::refused, "this bot has no hand-off; add `handoff` to its `plugins`");
  if (turn.bot.is_unstored(conversation))
    throw Error(Errc::refused, "no person can answer in this conversation, since it is not stored");
  if (is_aside_in_group(conversation, turn.prompt))
    throw Error(Errc::refused,
                "no person can be called while someone else's call awaits approval; ask again after that");
  co_await require_reachable_user(*turn.bot.store, conversation);
}

void add_pause(TurnState& turn, const std::string& plugin, PauseRequest request, Commit& commit) {
  constexpr std::size_t max_reason_bytes = 500;
  if (pause_in(turn)) return;
  const std::string reason = turn.bot.environment.redact_content(valid_utf8(std::move(request.reason)));
  commit.add(HandoffMark{.since = turn.bot.environment.clock().now(),
                         .reason = abbreviated(trimmed(reason), max_reason_bytes)});
  std::ranges::move(request.writes, std::back_inserter(commit.state));
  turn.note_change(plugin, "paused the bot");
}

Task<std::optional<EarlyEnd>> run_before_turn(TurnState& turn) {
  const std::optional<HandoffWords>& words = turn.bot.assembly.handoff;
  const std::optional<HandoffMark> earlier = pause_in(turn);
  Handoff state = earlier && words ? earlier->state : Handoff::none;
  std::optional<std::pair<std::string, PauseRequest>> request;
  std::optional<std::string> answer;
  for (const auto& hook : turn.bot.assembly.before_turn) {
    const auto context = std::make_shared<BeforeTurnContext>(turn, *hook.plugin, state);
    co_await run_hook(turn.bot, hook, "before_turn", context, turn.stop.get());
    if (is_paused(state) && !is_paused(context->handoff())) turn.note_change(hook.plugin->name, "ended the pause");
    state = context->handoff();
    if (context->requested) request.emplace(hook.plugin->name, std::move(*context->requested));
    answer = std::move(context->answered);
    if (!answer) continue;
    turn.account.model.clear();
    turn.account.why = hook.plugin->name + " answered";
    turn.note_change(hook.plugin->name, "answered by itself");
    break;
  }

  Commit commit;
  if (earlier) {
    commit.add(HandoffMark{is_paused(state) ? earlier->state : Handoff::ended, earlier->since});
  } else if (request && is_paused(state)) {
    add_pause(turn, request->first, std::move(request->second), commit);
  }
  if (answer) co_return EarlyEnd{std::move(commit), std::string(shorten(*answer, limits::message_bytes))};
  if (is_paused(state) && words) {
    note_pause_as_reason(turn);
    // A client of the API would show a response without output as an empty message.
    const bool needs_words = !earlier || last_of<Annex>(turn.records()) != nullptr;
    co_return EarlyEnd{std::move(commit), needs_words ? words->waiting : ""};
  }
  if (earlier) co_await turn.conversation->commit(std::move(commit));
  co_return std::nullopt;
}

std::optional<EarlyEnd> end_if_paused(TurnState& turn) {
  const std::optional<HandoffWords>& words = turn.bot.assembly.handoff;
  if (!words || !pause_in(turn)) return std::nullopt;
  turn.note_change("confab", "asked the model no more, since the bot is paused");
  return EarlyEnd{.answer = words->waiting};
}

}  // namespace confab
