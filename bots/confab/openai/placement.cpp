#include "openai/placement.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "history/draft.hpp"
#include "history/fork.hpp"
#include "openai/fields.hpp"
#include "serve/node.hpp"
#include "serve/served_store.hpp"
#include "support/strings.hpp"
#include "turn/intake.hpp"

namespace confab::openai {
namespace {

using Held = std::shared_ptr<Conversation>;

Task<std::optional<std::string>> read_bot(Store& store, const Scope& conversation) {
  const std::optional<std::string> stored = co_await store.read_state(conversation, bot_key);
  co_return stored ? std::optional(parse_json(*stored).get<std::string>()) : std::nullopt;
}

serve::HttpError of_another_bot(const std::string& bot) {
  return bad_param("model", fmt::format("must be {}, the bot that this conversation belongs to", bot), "wrong_model");
}

Task<> copy_whole(Store& store, Scope source, std::string about, std::string bot, Draft& draft) {
  co_await copy_conversation(store, source, last_seq, draft);
  co_await draft.add(StateEntry{about_key, std::move(about)});
  co_await draft.add(StateEntry{bot_key, dump_json(bot)});
}

/// The conversation names its bot before it is copied, and is erased last, so whoever finds it after a crash or at the
/// same time ends up at the same bot.
Task<> move_conversation(serve::Call& call, Scope source, std::string wanted) {
  const std::shared_ptr<BotRuntime> home = call.bot(source.bot);
  co_await hold_conversation(home->core(), source, [&](const Held& held) -> Task<> {
    Store& store = home->store();
    const std::optional<std::string> about = co_await store.read_state(source, about_key);
    const std::string bot = (co_await read_bot(store, source)).value_or(wanted);
    if (!about || bot == source.bot) co_return;
    const std::vector<StateWrite> naming{{source, bot_key, dump_json(bot)}};
    co_await store.write_state(naming);

    const std::shared_ptr<BotRuntime> owner = call.bot(bot);
    const Scope target{bot, source.owner, source.conversation};
    co_await hold_conversation(owner->core(), target, [&](const Held& arrival) -> Task<> {
      if (co_await owner->store().read_state(target, about_key)) co_return;
      arrival->unload();
      Draft draft(owner->store(), target);
      co_await draft.complete(copy_whole(store, source, *about, bot, draft));
    });
    held->unload();
    co_await store.erase(source);
  });
  co_await call.node().scrub_soon(source.bot);
}

}  // namespace

serve::HttpError no_such(std::string_view what, std::string_view id) {
  return {404, "not_found", fmt::format("there is no {} {}", what, abbreviated(id, 100))};
}

Task<std::optional<Response>> find_response(serve::Call& call, std::string id) {
  const std::optional<Place> place = place_of(id);
  if (!place || place->seq < 2 || id_of("resp", {place->conversation, place->seq}) != id) co_return std::nullopt;
  for (const std::shared_ptr<BotRuntime>& bot : call.bots()) {
    Response response({bot->config().name, call.caller().user, place->conversation}, place->seq);
    co_await response.read(bot->store());
    if (response.exists()) co_return response;
  }
  co_return std::nullopt;
}

Task<FoundConversation> find_conversation(serve::Call& call, std::string id) {
  // A second round finds one that moved during the first.
  for (int round = 0; round < 2 && is_conversation_id(id); ++round) {
    for (const std::shared_ptr<BotRuntime>& bot : call.bots()) {
      const Scope scope{bot->config().name, call.caller().user, id};
      const std::optional<std::string> owner = co_await read_bot(bot->store(), scope);
      if (owner && *owner != scope.bot) {
        if (call.caller().may_use(*owner) && call.node().bot(*owner)) co_await move_conversation(call, scope, *owner);
      } else if (std::optional<std::string> about = co_await bot->store().read_state(scope, about_key)) {
        co_return FoundConversation{bot, scope, std::move(*about), owner.has_value()};
      }
    }
  }
  throw no_such("conversation", id);
}

Task<Scope> bring_conversation(serve::Call& call, std::string id, std::string bot) {
  for (;;) {
    const FoundConversation found = co_await find_conversation(call, id);
    if (found.scope.bot == bot) co_return found.scope;
    if (found.belongs_to_bot) throw of_another_bot(found.scope.bot);
    co_await move_conversation(call, found.scope, bot);
  }
}

Task<std::optional<std::vector<StateWrite>>> binding_of(Store& store, Scope conversation) {
  const std::optional<std::string> bot = co_await read_bot(store, conversation);
  if (bot == conversation.bot) co_return std::vector<StateWrite>();
  if (bot || !co_await store.read_state(conversation, about_key)) co_return std::nullopt;
  co_return std::vector<StateWrite>{{conversation, bot_key, dump_json(conversation.bot)}};
}

}  // namespace confab::openai
