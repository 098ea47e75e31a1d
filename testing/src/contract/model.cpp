#include "contract/model.hpp"

#include <array>

namespace confab::testing {
namespace {

using namespace std::string_literals;

bool lies_in(const Scope& scope, const Scope& outer) {
  return (outer.owner.empty() || scope.owner == outer.owner) &&
         (outer.conversation.empty() || scope.conversation == outer.conversation);
}

bool write(StoreModel& model, const std::vector<StateWrite>& writes) {
  for (const StateWrite& write : writes) {
    if (write.expected && write.expected->value != model.value(write.scope, write.key)) return false;
  }
  for (const StateWrite& write : writes) {
    if (write.value) {
      model.scopes[write.scope].state[write.key] = *write.value;
    } else {
      model.scopes[write.scope].state.erase(write.key);
    }
  }
  return true;
}

}  // namespace

StoreModel StoreModel::read_from(Subject& subject) {
  StoreModel model;
  for (const Scope& scope : subject.scopes(bot)) {
    Content& content = model.scopes[scope];
    for (StateEntry& entry : subject.entries(scope)) content.state.emplace(entry.key, std::move(entry.value));
    if (scope.conversation.empty()) continue;
    content.revision = subject.revision(scope);
    for (StoredRecord& stored : subject.records(scope)) content.records.emplace(stored.seq, std::move(stored.json));
  }
  return model;
}

bool StoreModel::apply(const Step& step) {
  if (const auto* append = std::get_if<Append>(&step)) {
    if (!write(*this, append->state)) return false;
    Content& content = scopes[append->conversation];
    for (const StoredRecord& stored : append->records) content.records[content.revision = stored.seq] = stored.json;
  } else if (const auto* writes = std::get_if<std::vector<StateWrite>>(&step)) {
    if (!write(*this, *writes)) return false;
  } else if (const auto* range = std::get_if<EraseRecords>(&step)) {
    std::erase_if(scopes[range->conversation].records,
                  [&](const auto& entry) { return range->from <= entry.first && entry.first <= range->to; });
  } else if (const auto* erase = std::get_if<Erase>(&step)) {
    std::erase_if(scopes, [&](const auto& entry) { return lies_in(entry.first, erase->scope); });
  }
  std::erase_if(scopes, [](const auto& entry) { return entry.second == Content(); });
  return true;
}

const StoreModel::Content& StoreModel::content_of(const Scope& scope) const {
  static const Content nothing;
  const auto found = scopes.find(scope);
  return found == scopes.end() ? nothing : found->second;
}

std::optional<std::string> StoreModel::value(const Scope& scope, const std::string& key) const {
  const auto& state = content_of(scope).state;
  return state.contains(key) ? std::optional(state.at(key)) : std::nullopt;
}

bool take_step(Subject& subject, const Step& step) {
  if (const auto* append = std::get_if<Append>(&step)) {
    try {
      subject.append(*append);
    } catch (const Error& error) {
      if (error.code() != Errc::store_conflict) throw;
      return false;
    }
  } else if (const auto* writes = std::get_if<std::vector<StateWrite>>(&step)) {
    return subject.write(*writes);
  } else if (const auto* range = std::get_if<EraseRecords>(&step)) {
    subject.run(subject.store->erase_records(range->conversation, range->from, range->to));
  } else if (const auto* erase = std::get_if<Erase>(&step)) {
    subject.run(subject.store->erase(erase->scope));
  } else {
    subject.run(subject.store->scrub());
  }
  return true;
}

Step StepMaker::next(const StoreModel& model) {
  const std::uint64_t roll = below(100);
  if (roll < 1) return Scrub{};
  if (roll < 4) return Erase{scope()};
  if (roll < 35) return writes(model);
  const Scope chosen = conversation();
  const Seq revision = model.content_of(chosen).revision;
  if (roll < 42) {
    const Seq from = below(revision + 2);
    return EraseRecords{chosen, from, from + below(8)};
  }
  Append append{chosen, revision, {}, writes(model)};
  for (Seq seq = revision, count = 1 + below(4); count > 0; --count) {
    seq += below(5) == 0 ? 3 : 1;
    append.records.push_back(record(seq, text()));
  }
  return append;
}

Scope StepMaker::conversation() {
  const std::array names{"a"s, "a\0"s, "A/b"s};
  return {bot.bot, names.at(below(2)), names.at(below(names.size()))};
}

Scope StepMaker::scope() {
  Scope chosen = conversation();
  const std::uint64_t roll = below(5);
  if (roll < 2) chosen.conversation.clear();
  if (roll < 1) chosen.owner.clear();
  return chosen;
}

std::string StepMaker::key() {
  const std::array pieces{"a"s, "\0"s, "\"\\\n"s, "é"s};
  std::string key;
  for (std::uint64_t count = below(3); count > 0; --count) key += pieces.at(below(pieces.size()));
  return key;
}

std::string StepMaker::text() {
  return std::to_string(below(1000)) + std::string(below(8) == 0 ? 9000 : below(40), 'x');
}

std::vector<StateWrite> StepMaker::writes(const StoreModel& model) {
  std::vector<StateWrite> made(below(4));
  for (StateWrite& write : made) {
    write = {scope(), key()};
    if (below(3) > 0) write.value = json_string(text());
    const std::uint64_t roll = below(12);
    if (roll < 3) write.expected = StateWrite::Expected{roll == 0 ? std::nullopt : model.value(write.scope, write.key)};
  }
  return made;
}

}  // namespace confab::testing
