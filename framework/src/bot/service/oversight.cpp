#include "bot/service/oversight.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/strings.hpp"
#include "engine/api/engine.hpp"
#include "log/conversations/conversations.hpp"

namespace confab {
namespace {

/// As each is shown: its tool and the start of its key.
Task<std::string> name_settled_calls(History history, Scope conversation, std::string key) {
  std::vector<std::string> names;
  co_await history.read_turns(std::move(conversation), std::nullopt, [&](TurnView last) -> Task<bool> {
    for (const AwaitedCall& awaited : last.awaiting) {
      if (awaited.needs != Approval::none && awaited.key.starts_with(key))
        names.push_back(fmt::format("{} [{:.6}]", awaited.call.name, awaited.key));
    }
    co_return false;
  });
  co_return fmt::to_string(fmt::join(names, ", "));
}

/// What is kept of a person is under their name, which `users` may give to several ids.
Task<bool> is_unknown(const Config& config, Store& store, const Scope& owner) {
  const Scope person{owner.bot, config.user(owner.owner).name};
  co_return (co_await store.list(owner, std::nullopt, 1)).empty() &&
      (co_await store.list(person, std::nullopt, 1)).empty();
}

Task<bool> is_about_nothing(const History& history, Store& store, const Scope& scope, const OperatorAct& act) try {
  if (!act.conversation.empty()) co_return co_await store.revision(scope) == 0;
  if (act.user.empty()) co_return false;
  if (act.action != "listed") co_return co_await is_unknown(history.config(), store, scope);
  const ConversationPage first = co_await history.page(scope, {}, 1);
  co_return first.conversations.empty() && !first.next;
} catch (const Error& error) {
  // One that is damaged can be erased too.
  if (error.code() != Errc::store_unreadable) throw;
  co_return false;
}

}  // namespace

void require_operator(const Door& bot, const std::string& conversation) {
  if (bot.caller().is_operator(bot.config())) return;
  if (!conversation.empty()) throw no_such_conversation(bot.own(conversation));
  throw Error(Errc::not_found, "there is nothing here for this user; the desk is for those with `operator: true`");
}

Task<Oversight> oversee(Door bot, OperatorAct act) {
  require_operator(bot, act.conversation);
  const Config& config = bot.config();
  Store& store = bot.engine().store();
  Caller overseer = bot.caller();
  overseer.oversees = act.user;
  const History history(bot.environment(), config, store, overseer);
  if (!act.user.empty()) check_id("user", act.user);
  const Scope scope = history.own(act.conversation);
  // A page that is left open on an erased person must not bring their id back.
  if (co_await is_about_nothing(history, store, scope, act)) {
    // Erasing again goes on, since a model's service may still have copies.
    if (!act.conversation.empty() && act.action != "erased") throw no_such_conversation(scope);
    act = {.action = act.action, .detail = "nothing was there", .only_reads = act.only_reads};
  }
  if (act.action == "approved" || act.action == "denied")
    act.detail = co_await name_settled_calls(history, scope, act.detail);
  std::string entry = co_await record_operator_act(store, config.name, bot.environment().clock().now(),
                                                   config.user(overseer.user).name, std::move(act));
  co_return Oversight{std::move(overseer), std::move(entry)};
}

Task<> note_failed_act(Door bot, std::string entry, std::string error) {
  co_await record_operator_error(bot.engine().store(), bot.config().name, std::move(entry), std::move(error));
}

Task<std::vector<OperatorEntry>> read_acts(Door bot, std::optional<std::string> after, std::size_t limit) {
  require_operator(bot);
  std::vector<OperatorEntry> entries =
      co_await read_operator_record(bot.engine().store(), bot.config().name, std::move(after), limit);
  co_return entries;
}

}  // namespace confab
