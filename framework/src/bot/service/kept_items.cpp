#include "bot/service/kept_items.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/async.hpp>
#include <functional>
#include <memory>
#include <utility>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "engine/api/engine.hpp"

namespace confab {
namespace {

using OwnedList = Owned<std::shared_ptr<const KeptList>>;

/// Code that overruns goes on after the call has ended, so `code` owns all that it uses.
Task<> run_list_code(const Door& bot, const OwnedList& list, const Scope& owner, std::function<Task<>(Context&)> code) {
  const std::string user = bot.allowed({owner.bot, owner.owner}).owner;
  check_id("user", user);
  if (const std::optional<Error> failure =
          co_await attempt(bot.engine().run_for_person(*list.plugin, user, std::move(code)))) {
    throw bot.engine().presentable(*failure);
  }
}

Task<std::vector<KeptItem>> items_of(const Door& bot, const OwnedList& list, const Scope& owner) {
  const auto items = std::make_shared<std::vector<KeptItem>>();
  co_await run_list_code(bot, list, owner, [items, kept = list.value](Context& context) -> Task<> {
    *items = co_await kept->items(context);
  });
  co_return std::move(*items);
}

const OwnedList& list_named(const Door& bot, const std::string& name) {
  for (const OwnedList& list : bot.engine().assembly().kept_lists) {
    if (list.value->name == name) return list;
  }
  throw Error(Errc::not_found, fmt::format("this bot keeps no list named {:?}", shorten(name, 64)));
}

/// A plugin may keep vectors that must follow.
Task<> change_item(const Door& bot, const OwnedList& list, const Scope& owner, std::function<Task<>(Context&)> change) {
  const std::optional<Error> failure = co_await attempt(run_list_code(bot, list, owner, std::move(change)));
  bot.engine().note_changed_facts(owner.owner);
  if (failure) throw Error(*failure);
}

}  // namespace

std::string version_of(const KeptItem& item) {
  return digest(fmt::format("{}:{}", item.made.value_or(Time()).time_since_epoch().count(), item.text), 16);
}

bool has_kept_lists(const Door& bot) { return !bot.engine().assembly().kept_lists.empty(); }

Task<std::vector<KeptView>> read_kept(Door bot, Scope owner) {
  owner = bot.allowed(std::move(owner));
  std::vector<KeptView> views;
  for (const OwnedList& list : bot.engine().assembly().kept_lists) {
    KeptView& view = views.emplace_back(KeptView{list.value.get()});
    try {
      view.items = co_await items_of(bot, list, owner);
    } catch (const Error& error) {
      if (error.code() == Errc::cancelled) throw;
      bot.environment().log(LogLevel::warning, error.what());
      view.fault = error;
    }
  }
  co_return views;
}

Task<KeptItem> find_kept(Door bot, Scope owner, KeptTarget target) {
  for (KeptItem& item : co_await items_of(bot, list_named(bot, target.list), owner)) {
    if (item.id != target.id) continue;
    if (target.version && target.version != version_of(item))
      throw Error(Refusal::stale, "that has changed since you saw it, so nothing was done; look at it again");
    co_return std::move(item);
  }
  throw Error(Errc::not_found, "that is no longer kept, so nothing was done; look at the list again");
}

Task<> correct_kept(Door bot, Scope owner, KeptTarget target, std::string text) {
  // The model takes the text for its owner's words, and does what a reminder says with their tools and sign-ins.
  bot.refuse_overseer("reword what is kept");
  const OwnedList& list = list_named(bot, target.list);
  if (!list.value->correct) throw Error(Errc::refused, fmt::format("{} cannot be corrected here", target.list));
  if (text.size() > 64 * limits::kib) throw Error(Errc::too_large, "the text has more than 64 KiB; shorten it");
  if (is_blank(text)) throw Error(Errc::invalid_input, "the text is empty; write something, or remove the item");
  text = bot.environment().redact_content(valid_utf8(std::string(trimmed(text))));
  KeptItem item = co_await find_kept(bot, owner, std::move(target));
  if (item.text == text) co_return;
  co_await change_item(bot, list, owner, [kept = list.value, seen = std::move(item), text](Context& context) {
    return kept->correct(context, seen, text);
  });
}

Task<> remove_kept(Door bot, Scope owner, KeptTarget target) {
  const OwnedList& list = list_named(bot, target.list);
  if (!list.value->remove) throw Error(Errc::refused, fmt::format("{} cannot be removed here", target.list));
  KeptItem item = co_await find_kept(bot, owner, std::move(target));
  co_await change_item(bot, list, owner, [kept = list.value, seen = std::move(item)](Context& context) {
    return kept->remove(context, seen);
  });
}

Task<DeletionOutlook> foresee_deletion(Door bot, Scope conversation) {
  // One that is damaged can be deleted too.
  const std::optional<Error> unreadable = co_await attempt(bot.require(conversation));
  if (unreadable && unreadable->code() != Errc::store_unreadable) throw Error(*unreadable);
  DeletionOutlook outlook;
  outlook.preview = co_await preview_deletion(bot.environment(), bot.engine().store(), conversation,
                                              bot.config().expiry_cutoff(bot.environment().clock()));
  const User person = bot.config().user(conversation.owner);
  for (auto* facts : {&outlook.preview.erased_facts, &outlook.preview.returning_facts}) {
    for (DeletionPreview::Fact& fact : *facts) {
      if (bot.config().user(fact.person).name != person.name) fact.text.clear();
    }
  }
  outlook.staying = co_await read_kept(bot, {conversation.bot, conversation.owner});
  for (KeptView& view : outlook.staying) {
    std::erase_if(view.items, [&](const KeptItem& item) {
      return item.goes_with_source || !item.source ||
             !outlook.preview.takes({conversation.bot, item.source->owner, item.source->conversation},
                                    item.source->number);
    });
  }
  co_return outlook;
}

}  // namespace confab
