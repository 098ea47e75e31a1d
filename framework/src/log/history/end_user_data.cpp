#include "log/history/end_user_data.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "log/conversations/conversations.hpp"
#include "log/conversations/end_users.hpp"
#include "log/conversations/named_scopes.hpp"
#include "log/conversations/state_change.hpp"
#include "log/history/draft.hpp"
#include "log/quotes/forgettings.hpp"
#include "log/transcript/reader.hpp"

namespace confab {
namespace {

bool has_piece(const std::string& text, const std::string& piece, char separator) {
  return (separator + text + separator).find(separator + piece + separator) != std::string::npos;
}

/// A request may name its end user in several ways at once, each of which is then a line.
Task<bool> has_end_user_among_names(Store& store, Scope conversation, std::string name) {
  RecordReader records(store, std::move(conversation), {.limit = 16});
  while (const StoredRecord* stored = co_await records.next()) {
    const Record record = decode_record(*stored);
    const auto* settings = record.as<TurnSettings>();
    if (settings != nullptr && !settings->end_user.empty()) co_return has_piece(settings->end_user, name, '\n');
  }
  co_return false;
}

bool is_key_of_end_user(const std::string& key, const EndUserData& data) {
  return std::ranges::any_of(data.digests, [&key](const std::string& digest) { return has_piece(key, digest, '/'); });
}

/// Those of the stored forgettings that are theirs, or else the others.
std::optional<std::string> pick_forgettings(const std::optional<std::string>& stored, const EndUserData& data,
                                            bool theirs) {
  Forgettings forgettings = Forgettings::decode(stored);
  std::erase_if(forgettings.list,
                [&](const Forgetting& one) { return data.digests.contains(std::string(one.end_user())) != theirs; });
  return forgettings.encode();
}

}  // namespace

Task<EndUserData> find_end_user_data(Store& store, std::vector<Scope> within, std::string name) {
  EndUserData data{.digests = {end_user_named(name)}};
  std::set<std::string> others{"", several_end_users};
  std::set<Scope> owners;
  std::ranges::sort(within);
  for (const Scope& selected : within) {
    NamedScopeReader scopes(store, selected);
    while (const std::optional<Scope> scope = co_await scopes.next()) {
      if (!scope->owner.empty()) owners.insert({scope->bot, scope->owner});
      if (scope->conversation.empty()) continue;
      const std::string end_user = co_await end_user_of(store, *scope);
      if (!data.digests.contains(end_user) && !others.contains(end_user)) {
        const bool is_theirs = co_await has_end_user_among_names(store, *scope, name);
        (is_theirs ? data.digests : others).insert(end_user);
      }
      if (data.digests.contains(end_user)) data.conversations.push_back(*scope);
    }
  }
  data.owners.assign(owners.begin(), owners.end());
  co_return data;
}

Task<std::vector<StateEntry>> read_end_user_state(Store& store, Scope owner, const EndUserData& data) {
  std::vector<StateEntry> entries;
  StateReader state(store, std::move(owner));
  while (const StateEntry* entry = co_await state.next()) {
    if (is_key_of_end_user(entry->key, data)) entries.push_back(*entry);
    if (entry->key != Forgettings::key) continue;
    if (std::optional<std::string> theirs = pick_forgettings(entry->value, data, true))
      entries.push_back({entry->key, std::move(*theirs)});
  }
  co_return entries;
}

Task<> erase_end_user_state(Store& store, const EndUserData& data) {
  for (const Scope& owner : data.owners) {
    Batch batch;
    for (StateEntry& entry : co_await read_end_user_state(store, owner, data)) {
      if (entry.key != Forgettings::key) batch.add(StateWrite{owner, std::move(entry.key), std::nullopt});
    }
    co_await batch.write(store);
    for (bool is_done = false; !is_done;) {
      std::vector<StateWrite> writes;
      StateWrite& write = writes.emplace_back(co_await read_for_change(store, owner, Forgettings::key));
      if (!pick_forgettings(write.value, data, true)) break;
      write.value = pick_forgettings(write.value, data, false);
      is_done = co_await store.write_state(writes);
    }
  }
}

}  // namespace confab
