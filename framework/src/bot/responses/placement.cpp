#include "bot/responses/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/strings.hpp"
#include "bot/responses/composing.hpp"
#include "bot/responses/item_reader.hpp"
#include "engine/api/engine.hpp"
#include "log/conversations/claims.hpp"
#include "log/conversations/unlisting.hpp"
#include "log/history/derived.hpp"
#include "log/history/draft.hpp"
#include "log/history/file_sweep.hpp"
#include "log/history/fork.hpp"
#include "log/quotes/erasure_count.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/reader.hpp"

namespace confab::openai {
namespace {

using Held = Engine::Held;

/// Conversation scope: `{created_at, metadata}`, present if it is one of the API's conversation objects.
const std::string about_key = keys::front_prefix + "about";
/// Conversation scope: the name of the bot that such a conversation belongs to, once it does.
const std::string bot_key = keys::front_prefix + "bot";

Task<std::optional<std::string>> read_bot(Store& store, const Scope& conversation) {
  const std::optional<std::string> stored = co_await store.read_state(conversation, bot_key);
  co_return stored ? std::optional(parse_json(*stored).get<std::string>()) : std::nullopt;
}

const Door* find_door(const Doors& bots, std::string_view name) {
  const auto found = std::ranges::find_if(bots, [name](const Door& bot) { return bot.config().name == name; });
  return found == bots.end() ? nullptr : &*found;
}

FieldError of_another_bot(const std::string& bot) {
  return bad_param("model", fmt::format("must be {}, the bot that this conversation belongs to", bot), "wrong_model");
}

FieldError item_of_another_bot(const Input& input, const std::string& bot) {
  return bad_param(input.param,
                   fmt::format("refers to an item of the bot {}, whose deletion could not reach another bot's copy; "
                               "send the item itself, or ask for a response with `store: false`",
                               bot),
                   "item_of_another_bot");
}

Task<> copy_whole(Store& store, Scope source, std::string about, std::string bot, Draft& draft) {
  co_await copy_conversation(store, source, last_seq, draft);
  co_await draft.add(StateEntry{about_key, std::move(about)});
  co_await draft.add(StateEntry{bot_key, dump_json(bot)});
}

/// Settles which bot a conversation belongs to. Copies and their originals must stay with one, to be erased together.
Task<std::string> name_bot(Engine& home, Scope conversation, std::string wanted) {
  Store& store = home.store();
  const std::unique_ptr<Claim> no_copying = co_await claim_erasure(home.environment(), store, conversation);
  if (std::optional<std::string> named = co_await read_bot(store, conversation)) co_return std::move(*named);
  if (co_await may_hold_copies(store, conversation) || !(co_await read_automatic_forks(store, conversation)).empty())
    wanted = conversation.bot;
  const std::vector<StateWrite> naming{{conversation, bot_key, dump_json(wanted)}};
  co_await store.write_state(naming);
  co_return wanted;
}

Task<> store_with_copies(Engine& bot, Held conversation, Input input, std::vector<StateWrite> state) {
  const Claims originals = co_await hold_originals(bot, conversation->scope(), input);
  co_await store_items(bot, conversation, std::move(input), std::move(state));
}

/// The conversation names its bot before it is copied, and is erased last, so whoever finds it after a crash or at the
/// same time ends up at the same bot.
Task<> move_conversation(const Doors& bots, Scope source, std::string wanted) {
  const Door& home = door_to(bots, source.bot);
  co_await home.engine().prepare(source, [&](const Held& held) -> Task<> {
    Store& store = home.engine().store();
    const std::optional<std::string> about = co_await store.read_state(source, about_key);
    if (!about) co_return;
    const std::string bot = co_await name_bot(home.engine(), source, wanted);
    if (bot == source.bot) co_return;

    Engine& owner = door_to(bots, bot).engine();
    const Scope target{bot, source.owner, source.conversation};
    co_await owner.prepare(target, [&](const Held& arrival) -> Task<> {
      if (co_await owner.store().read_state(target, about_key)) co_return;
      arrival->unload();
      Draft draft(owner.environment(), owner.store(), target);
      co_await draft.complete(copy_whole(store, source, *about, bot, draft));
    });
    held->unload();
    co_await erase_derived(store, source);
    std::unique_ptr<Claim> erasing = co_await claim_erasure(home.environment(), store, source);
    co_await erase_indexed(store, source);
    erasing.reset();
    co_await sweep_files_of(home.environment(), store, source);
    co_await erasure_count::end(store, source.bot);
  });
  co_await home.scrub_soon();
}

}  // namespace

const Door& door_to(const Doors& bots, std::string_view name) {
  if (const Door* found = find_door(bots, name)) return *found;
  throw FieldError(Errc::not_found, "model_not_found",
                   fmt::format("there is no bot `{:.200}`; GET /v1/models lists them", name), "model");
}

Error no_such(std::string_view what, std::string_view id) {
  return {Errc::not_found, fmt::format("there is no {} {}", what, abbreviated(id, 100))};
}

Task<std::optional<Response>> find_response(Doors bots, std::string id) {
  const std::optional<Place> place = place_of(id);
  if (!place || place->seq < 2 || id_of("resp", {place->conversation, place->seq}) != id) co_return std::nullopt;
  for (const Door& bot : bots) {
    Response response(bot.own(place->conversation), place->seq);
    co_await response.read(bot);
    if (response.exists()) co_return response;
  }
  co_return std::nullopt;
}

Task<FoundConversation> find_conversation(Doors bots, std::string id) {
  // A second round finds one that moved during the first.
  for (int round = 0; round < 2 && is_conversation_id(id); ++round) {
    for (const Door& bot : bots) {
      const Scope scope = bot.own(id);
      const std::optional<std::string> owner = co_await read_bot(bot.engine().store(), scope);
      if (owner && *owner != scope.bot) {
        if (find_door(bots, *owner) != nullptr) co_await move_conversation(bots, scope, *owner);
      } else if (std::optional<std::string> about = co_await bot.engine().store().read_state(scope, about_key)) {
        co_return FoundConversation{bot, scope, std::move(*about), owner.has_value()};
      }
    }
  }
  throw no_such("conversation", id);
}

Task<Scope> bring_conversation(const Doors& bots, std::string id, std::string bot) {
  for (;;) {
    const FoundConversation found = co_await find_conversation(bots, id);
    if (found.scope.bot == bot) co_return found.scope;
    if (found.belongs_to_bot) throw of_another_bot(found.scope.bot);
    co_await move_conversation(bots, found.scope, bot);
  }
}

Task<std::optional<std::vector<StateWrite>>> binding_of(Store& store, Scope conversation) {
  const std::optional<std::string> bot = co_await read_bot(store, conversation);
  if (bot == conversation.bot) co_return std::vector<StateWrite>();
  if (bot || !co_await store.read_state(conversation, about_key)) co_return std::nullopt;
  co_return std::vector<StateWrite>{{conversation, bot_key, dump_json(conversation.bot)}};
}

void require_own_items(const std::string& bot, const Input& input) {
  for (const Copy& copy : input.copies) {
    if (copy.conversation.bot != bot) throw item_of_another_bot(input, copy.conversation.bot);
  }
}

Task<Claims> hold_originals(Engine& bot, Scope target, const Input& input) {
  require_own_items(target.bot, input);
  // Ordered, so that no two requests wait for each other.
  std::map<Scope, std::set<Seq>> originals;
  for (const Copy& copy : input.copies) originals[copy.conversation].insert(copy.seq);
  Claims claims;
  for (const auto& [source, records] : originals) {
    if (source != target) claims.push_back(co_await claim_erasure(bot.environment(), bot.store(), source));
    const std::optional<std::string> owner = co_await read_bot(bot.store(), source);
    if (owner && *owner != target.bot) throw item_of_another_bot(input, *owner);
    for (const Seq seq : records) {
      if ((co_await bot.store().read(source, {.from = seq, .to = seq})).empty())
        throw FieldError(Errc::not_found, "not_found", "an item that is referred to has been deleted", input.param);
    }
  }
  co_return claims;
}

Task<std::string> create_conversation(Doors bots, std::string about, Input input) {
  const Door& bot = input.copies.empty() ? bots.at(0) : door_to(bots, input.copies.front().conversation.bot);
  const Scope scope = bot.own(new_conversation_id(bot.environment()));
  const std::vector<StateWrite> state{{scope, about_key, std::move(about)}};
  Engine& engine = bot.engine();
  if (input.items.empty() && input.outputs.empty()) {
    co_await engine.store().write_state(state);
  } else {
    co_await engine.prepare(scope,
                            [&](const Held& held) { return store_with_copies(engine, held, std::move(input), state); });
  }
  co_return scope.conversation;
}

Task<bool> update_conversation(FoundConversation found, std::string about) {
  const std::vector<StateWrite> update{
      {found.bot.allowed(found.scope), about_key, std::move(about), StateWrite::Expected{found.about}}};
  co_return co_await found.bot.engine().store().write_state(update);
}

Task<std::optional<std::vector<Item>>> add_to_conversation(FoundConversation found, Input input) {
  Engine& engine = found.bot.engine();
  std::optional<std::vector<Item>> added;
  co_await engine.prepare(found.bot.allowed(found.scope), [&](const Held& held) -> Task<> {
    if (!co_await engine.store().read_state(found.scope, about_key)) co_return;
    RecordReader reader(engine.store(), found.scope, {.from = held->window().revision + 1});
    co_await store_with_copies(engine, held, std::move(input), {});
    std::vector<Record> records;
    while (const StoredRecord* stored = co_await reader.next()) records.push_back(decode_record(*stored));
    added = items_of(found.scope.conversation, records);
    for (Item& item : *added) co_await read_images(engine.store(), found.scope, item);
  });
  co_return added;
}

}  // namespace confab::openai
