#include "bot/service/handoff.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "bot/service/oversight.hpp"
#include "engine/api/engine.hpp"
#include "log/conversations/conversations.hpp"
#include "log/conversations/outbox.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/reader.hpp"
#include "log/transcript/turn_view.hpp"

namespace confab {
namespace {

struct OperatorsTurn {
  Handoff state = Handoff::taken;
  /// The operator's own, if any. Otherwise the bot tells the user what has changed.
  std::optional<std::string> text;
  std::optional<std::string> id;
};

/// The number of the turn that the act has made before, or 0.
Task<std::uint64_t> find_repeated_reply(Store& store, const Scope& conversation, const std::string& id,
                                        const std::string& text) {
  const IdUse use = co_await look_up_id(store, conversation, id);
  if (use.turn.empty()) co_return 0;
  const Message* reply = last_reply_of(use.turn);
  if (reply == nullptr || !reply->fields().by_operator || reply->text() != text)
    throw Error(Errc::id_conflict, "that id belongs to another message in this conversation; use a new id");
  co_return reply->turn();
}

Commit commit_of_act(const Door& bot, const Conversation& conversation, const OperatorsTurn& act,
                     const std::string& name, const HandoffWords& words) {
  const Scope& scope = conversation.scope();
  const Window& window = conversation.window();
  const Time now = bot.environment().clock().now();
  const bool takes = act.state == Handoff::taken;
  Commit commit;
  if (act.id) commit.state.push_back(keys::mark_id(scope, *act.id, window.revision + 1));
  commit.add(TurnStart{act.id});
  // The mark that ends a pause names nobody, since it must stay when its operator is erased.
  commit.add(HandoffMark{act.state, window.checkpoint.pause ? window.checkpoint.pause->since : now, takes ? name : ""});
  std::string text = act.text.value_or(takes ? words.taken : words.ended);
  if (!is_blank(text)) {
    commit.add(MessageFields{.role = Role::assistant,
                             .parts = {Text{std::move(text)}},
                             .author = act.text ? name : "",
                             .time = now,
                             .by_operator = act.text.has_value()});
    if (const std::string channel = channel_of_owner(bot.config(), scope.owner); !channel.empty())
      commit.state.push_back(put_in_outbox(channel, {scope, window.revision + commit.records.size(), now}));
  }
  const char* why = takes ? "an operator took over" : "an operator handed back";
  commit.add(TurnEnd{.why = act.text ? "an operator answered" : why});
  return commit;
}

Task<std::uint64_t> store_act(const Door& bot, const Engine::Held& conversation, const OperatorsTurn& act,
                              const std::string& name, const HandoffWords& words) {
  Engine& engine = bot.engine();
  const Scope& scope = conversation->scope();
  // It may have been deleted while this waited in line.
  co_await bot.require(scope);
  if (act.id && act.text) {
    const std::uint64_t earlier = co_await find_repeated_reply(engine.store(), scope, *act.id, *act.text);
    if (earlier != 0) co_return earlier;
  }
  const std::optional<HandoffMark>& pause = conversation->window().checkpoint.pause;
  const bool is_theirs = pause && pause->state == Handoff::taken && pause->by == name;
  if (!act.text && (act.state == Handoff::taken ? is_theirs : !pause)) co_return 0;

  if (!conversation->window().open_turn.empty()) {
    const Outcome outcome = co_await engine.dismiss_turn(conversation, "not run, since an operator stepped in");
    // Only a failing store leaves it open.
    if (outcome.error && !conversation->window().open_turn.empty()) throw Error(*outcome.error);
  }
  co_await conversation->commit(commit_of_act(bot, *conversation, act, name, words));
  if (const std::string channel = channel_of_owner(bot.config(), scope.owner); !channel.empty())
    engine.assembly().queued[channel].set();
  co_return conversation->window().turn;
}

Task<std::uint64_t> act_as_operator(Door bot, Scope conversation, OperatorsTurn act) {
  require_operator(bot, conversation.conversation);
  co_await bot.require(conversation);
  const std::optional<HandoffWords>& allowed = bot.engine().assembly().handoff;
  if (!allowed) throw Error(Errc::invalid_input, "this bot has no hand-off; add `handoff` to its `plugins`");
  const HandoffWords& words = *allowed;
  if (act.state == Handoff::taken) co_await require_reachable_user(bot.engine().store(), conversation);
  const std::string name = bot.config().user(bot.caller().user).name;
  // Apart from the user's ids and from other operators'.
  if (act.id) act.id = "operator:" + digest(fmt::format("{:?}{:?}", name, *act.id), 32);
  std::uint64_t turn = 0;
  co_await bot.engine().prepare(std::move(conversation), [&](const Engine::Held& held) -> Task<> {
    turn = co_await store_act(bot, held, act, name, words);
  });
  co_return turn;
}

}  // namespace

bool has_handoff(const Door& bot) { return bot.engine().assembly().handoff.has_value(); }

std::string channel_of_owner(const Config& bot, const std::string& owner) {
  const auto has_it = [&owner](const PluginConfig& channel) { return owner.starts_with(channel.type->name + ':'); };
  const auto found = std::ranges::find_if(bot.channels, has_it);
  return found == bot.channels.end() ? "" : found->type->name;
}

Task<std::optional<PausedConversation>> find_pause(Door bot, Scope conversation) {
  if (!has_handoff(bot)) co_return std::nullopt;
  co_return co_await read_pause(bot.engine().store(), bot.allowed(std::move(conversation)));
}

Task<PausedPage> list_pauses(Door bot, std::optional<std::string> after, std::size_t limit) {
  const Scope everyone = bot.allowed({.bot = bot.config().name});
  if (!has_handoff(bot)) co_return PausedPage();
  co_return co_await read_paused_page(bot.engine().store(), everyone.bot, std::move(after), limit);
}

Task<std::uint64_t> take_over(Door bot, Scope conversation) {
  return act_as_operator(std::move(bot), std::move(conversation), {.state = Handoff::taken});
}

Task<std::uint64_t> hand_back(Door bot, Scope conversation) {
  return act_as_operator(std::move(bot), std::move(conversation), {.state = Handoff::ended});
}

Task<std::uint64_t> reply_as_operator(Door bot, Scope conversation, std::string text, std::optional<std::string> id) {
  if (id) check_id("message id", *id);
  if (is_blank(text)) throw Error(Errc::invalid_input, "the message is empty; write something");
  if (text.size() > limits::message_bytes) {
    throw Error(Errc::too_large, fmt::format("the message is larger than {} MiB; send it in pieces",
                                             limits::message_bytes / limits::mib));
  }
  return act_as_operator(std::move(bot), std::move(conversation),
                         {.text = valid_utf8(std::move(text)), .id = std::move(id)});
}

}  // namespace confab
