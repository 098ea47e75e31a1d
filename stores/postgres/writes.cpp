#include "postgres/writes.hpp"

#include <algorithm>
#include <map>
#include <string_view>

#include "postgres/scopes.hpp"

namespace confab::stores::postgres {
namespace {

/// All that a call asks of one key: its expectations are of the time before, and its last value wins.
struct KeyChange {
  std::optional<std::string_view> value;
  const StateWrite::Expected* expected = nullptr;
};

struct ScopeChange {
  const Scope* scope = nullptr;
  bool has_records = false;
  std::map<std::string_view, KeyChange> keys;

  [[nodiscard]] bool grows() const {
    return has_records || std::ranges::any_of(keys, [](const auto& key) { return key.second.value.has_value(); });
  }
};

/// By scope id.
using ScopeChanges = std::map<std::string, ScopeChange>;

void add_scopes(std::vector<Parameter>& parameters, const ScopeChanges& changes) {
  Array growing(Array::Of::uuid);
  Array bots;
  Array owners;
  Array conversations;
  Array shrinking(Array::Of::uuid);
  for (const auto& [id, change] : changes) {
    if (change.grows()) {
      growing.add(id);
      bots.add(change.scope->bot);
      owners.add(change.scope->owner);
      conversations.add(change.scope->conversation);
    } else if (!change.scope->owner.empty()) {
      shrinking.add(id);
    }
  }
  parameters.insert(parameters.end(), {growing, bots, owners, conversations, shrinking});
}

void add_records(std::vector<Parameter>& parameters, const Append* append) {
  if (append == nullptr) {
    parameters.insert(parameters.end(), 4, std::nullopt);
    return;
  }
  Numbers seqs;
  Array bodies;
  for (const StoredRecord& record : append->records) {
    seqs.push_back(record.seq);
    bodies.add(record.json);
  }
  parameters.insert(parameters.end(), {id_of(append->conversation), append->follows, seqs});
  parameters.emplace_back(bodies);
}

void add_keys(std::vector<Parameter>& parameters, const ScopeChanges& changes) {
  Array places(Array::Of::uuid);
  Array keys;
  Array values;
  Numbers checks;
  Array expected;
  for (const auto& [id, scope] : changes) {
    for (const auto& [key, change] : scope.keys) {
      places.add(id);
      keys.add(key);
      values.add(change.value);
      checks.push_back(change.expected != nullptr ? 1 : 0);
      expected.add(change.expected != nullptr ? change.expected->value : std::nullopt);
    }
  }
  parameters.insert(parameters.end(), {places, keys, values, checks, expected});
}

}  // namespace

std::optional<WriteArguments> arguments_of_write(const Append* append, const std::vector<StateWrite>& state) {
  ScopeChanges changes;
  if (append != nullptr) changes[id_of(append->conversation)] = {.scope = &append->conversation, .has_records = true};
  for (const StateWrite& write : state) {
    ScopeChange& scope = changes[id_of(write.scope)];
    scope.scope = &write.scope;
    KeyChange& change = scope.keys[write.key];
    change.value = write.value;
    if (!write.expected) continue;
    if (change.expected != nullptr && change.expected->value != write.expected->value) return std::nullopt;
    change.expected = &*write.expected;
  }

  WriteArguments arguments;
  for (const auto& [id, change] : changes) arguments.scopes.push_back(*change.scope);
  add_scopes(arguments.parameters, changes);
  add_records(arguments.parameters, append);
  add_keys(arguments.parameters, changes);
  return arguments;
}

}  // namespace confab::stores::postgres
