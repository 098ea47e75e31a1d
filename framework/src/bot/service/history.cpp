#include "bot/service/history.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/strings.hpp"
#include "engine/assembly/vaults.hpp"
#include "log/conversations/backfill.hpp"
#include "log/conversations/claims.hpp"
#include "log/conversations/index_keys.hpp"
#include "log/conversations/named_scopes.hpp"
#include "log/foreign/foreign_import.hpp"
#include "log/history/export.hpp"
#include "log/history/fork.hpp"
#include "log/search/search.hpp"

namespace confab {
namespace {

Task<> change_under_claim(Environment& environment, Store& store, Scope conversation, std::function<Task<>()> change) {
  std::unique_ptr<Claim> claim;
  {
    const Alarm slow(environment.clock(), std::chrono::seconds(1), [&] {
      environment.log(LogLevel::notice, "waiting for the turn that is running in " + describe(conversation));
    });
    claim = co_await wait_for_claim(environment, store, conversation, {});
  }
  co_await change();
}

/// For a store that no bot of this process uses.
Exclusively by_claiming(Environment& environment, Store& store) {
  return [&environment, &store](const Scope& conversation, std::function<Task<>()> change) {
    return change_under_claim(environment, store, conversation, std::move(change));
  };
}

}  // namespace

std::function<std::string(const std::string&)> History::person_of() const {
  return [&config = config_](const std::string& id) { return config.user(id).name; };
}

Task<> History::list(Scope within, std::function<void(const ConversationInfo&)> visit) const {
  return list_conversations(store_, allowed(std::move(within)), std::move(visit));
}

Task<ConversationPage> History::page(Scope within, ListCursor cursor, std::size_t limit) const {
  return read_page(store_, allowed(std::move(within)), std::move(cursor), limit);
}

Task<ConversationPage> History::parked_page(ListCursor cursor, std::size_t limit) const {
  return read_parked_page(store_, allowed({.bot = config_.name}).bot, std::move(cursor), limit);
}

Task<> History::label(Scope conversation, Labels labels) const {
  return write_labels(environment_, store_, allowed(std::move(conversation)), std::move(labels));
}

Task<ConversationInfo> History::heading(Scope conversation) const {
  co_await require(conversation);
  co_return co_await read_heading(store_, std::move(conversation));
}

Task<std::string> History::title(Scope conversation) const {
  return read_title(store_, allowed(std::move(conversation)));
}

Task<std::vector<Hit>> History::search(std::vector<Scope> within, SearchQuery query, bool rebuild) const {
  allow_all(within);
  for (const Scope& scope : within) {
    if (!scope.conversation.empty()) co_await require(scope);
  }
  if (rebuild) require_admin("rebuilds of the index");
  if (SearchIndex* index = store_.search_index(); index != nullptr && rebuild) co_await index->clear(config_.name);
  std::optional<Nearness> meaning;
  if (query.match == Match::any && !is_blank(query.text) && query.text.size() <= max_query_bytes)
    meaning = co_await nearness(within, query.text);
  SearchSetting setting{.now = environment_.clock().now()};
  setting.meaning = meaning ? &*meaning : nullptr;
  std::set<Scope> damaged;
  setting.on_damage = [this, &damaged, named = within](const Scope& conversation, const Error& error) {
    if (std::ranges::count(named, conversation) > 0) throw Error(error);
    if (damaged.insert(conversation).second)
      environment_.log(LogLevel::warning, fmt::format("the search passed over damage in {}", describe(conversation)));
  };
  co_return co_await search_history(store_, std::move(within), std::move(query), std::move(setting));
}

Task<bool> History::is_empty(Scope within) const {
  NamedScopeReader scopes(store_, allowed(std::move(within)));
  const std::optional<Scope> first = co_await scopes.next();
  if (!first) co_return true;
  if (!first->owner.empty() || co_await scopes.next()) co_return false;
  StateReader state(store_, *first);
  while (const StateEntry* entry = co_await state.next()) {
    if (!index_keys::includes(entry->key)) co_return false;
  }
  co_return true;
}

Task<> History::require(Scope conversation) const {
  co_await require_conversation(store_, allowed(std::move(conversation)));
}

Task<std::map<SpendingKey, Spending>> History::spending(Scope within) const {
  std::map<SpendingKey, Spending> sums;
  co_await sum_spending(store_, allowed(std::move(within)), person_of(), sums);
  co_return sums;
}

Task<DailyFigures> History::figures(Time since) const {
  return read_figures(environment_, store_, allowed({.bot = config_.name}).bot, since, person_of());
}

Task<> History::write_export(std::vector<Scope> selection, std::function<void(std::string_view)> write,
                             OnProgress progress) const {
  allow_all(selection);
  return export_history(store_, config_.name, std::move(selection), std::move(write), std::move(progress), person_of());
}

Task<> History::import_from(JsonScanner& scanner, ImportOptions options, ImportTally& tally) const {
  // A file may name anyone's conversations.
  allow_all({{.bot = options.bot}});
  if (store_.is_shared()) options.exclusively = by_claiming(environment_, store_);
  options.kept_since = config_.expiry_cutoff(environment_.clock());
  const bool is_first = co_await is_empty({.bot = options.bot});
  co_await import_any(environment_, store_, scanner, options, tally);
  // It spares the first server a look at all of it.
  const std::vector<StateWrite> done{mark_backfilled(options.bot)};
  if (is_first && tally.written > 0) co_await store_.write_state(done);
}

Task<std::uint64_t> History::fork(Scope source, Scope target, std::optional<std::uint64_t> turn) const {
  allow_all({source, target});
  std::uint64_t last = 0;
  const auto copy = [&]() -> Task<> { last = co_await fork_conversation(environment_, store_, source, target, turn); };
  // Whoever holds two claims takes one that exists and then one that does not, so none waits for another in a ring.
  co_await check_fork(store_, source, target);
  const Exclusively exclusively = by_claiming(environment_, store_);
  co_await exclusively(source, [&] { return exclusively(target, copy); });
  co_return last;
}

Task<Deletion> History::erase(Erasure erasure, OnErased report) const {
  allow(erasure);
  if (store_.is_shared()) erasure.exclusively = by_claiming(environment_, store_);
  if (!erasure.dry_run && erasure.takes_all_of_selection())
    co_await erase_vaults(environment_, config_, erasure.selection);
  co_return co_await delete_history(environment_, store_, std::move(erasure), providers_, std::move(report));
}

}  // namespace confab
