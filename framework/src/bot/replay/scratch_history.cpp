#include "bot/replay/scratch_history.hpp"

#include <algorithm>

#include "log/conversations/file_scopes.hpp"
#include "log/conversations/index_keys.hpp"
#include "log/files/chunks.hpp"
#include "log/files/references.hpp"
#include "log/files/texts.hpp"
#include "log/files/uses.hpp"
#include "log/quotes/forgettings.hpp"
#include "log/quotes/stored_facts.hpp"
#include "log/search/indexing.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/reader.hpp"

namespace confab::replay {

Commit opening_of(const RecordedTurn& turn) {
  // Its files are in place, and were read when they came.
  Commit commit{.held_files = std::make_shared<bool>()};
  commit.add(TurnStart{});
  for (const Message& message : turn.opening) {
    const auto has_joined = [&message](const Record& record) {
      return record.seq + 1 == message.seq() && record.as<Joined>() != nullptr;
    };
    if (std::ranges::any_of(turn.records, has_joined)) commit.add(Joined{});
    commit.add(message.fields());
  }
  if (turn.settings) commit.add(*turn.settings);
  return commit;
}

Task<> ScratchHistory::copy_as_it_is(const RecordedTurn& turn) {
  Copy& copy = copies_[turn.conversation];
  Append append{.conversation = turn.conversation, .follows = copy.same_through};
  for (std::size_t at = 0; const Record& record : turn.records) {
    const StoredRecord& stored = turn.stored[at++];
    // No operator would come to end the pause.
    if (record.as<HandoffMark>() != nullptr) continue;
    append.records.push_back(stored);
    copy.checkpoint.apply(record);
    if (const auto* message = record.as<Message>()) add_file_references(turn.conversation, *message, append.state);
    if (const auto* undo = record.as<Retraction>())
      co_await add_undone_files(scratch_, turn.conversation, undo->from, append.state);
  }
  if (append.records.empty()) co_return;
  append.state.push_back({turn.conversation, keys::checkpoint, copy.checkpoint.encode()});
  co_await scratch_.append(append);
  copy.same_through = append.records.back().seq;
  unindexed_owners_.insert({turn.conversation.bot, turn.conversation.owner});
}

Task<> ScratchHistory::index_context() {
  for (const Scope& owner : std::exchange(unindexed_owners_, {}))
    co_await catch_up(scratch_, *scratch_.search_index(), owner);
}

Task<> ScratchHistory::copy_messages(const RecordedTurn& turn) {
  Commit copy;
  for (const Record& record : turn.records) {
    if (const auto* message = record.as<Message>()) {
      if (copy.records.empty()) copy.add(TurnStart{});
      copy.add(message->fields());
    }
  }
  if (copy.records.empty() || turn.was_rolled_back) co_return;
  copy.add(TurnEnd{});
  note_start(turn, co_await scratch_.revision(turn.conversation) + 1);
  co_await commit(turn.conversation, std::move(copy));
}

Task<> ScratchHistory::commit(Scope conversation, Commit commit) {
  Hold held = engine_.hold(conversation);
  co_await held.load();
  const bool retracts = std::ranges::any_of(commit.records, [](const auto& record) {
    const auto* body = std::get_if<Record::Body>(&record);
    return body != nullptr && std::holds_alternative<Retraction>(*body);
  });
  co_await held->commit(std::move(commit));
  if (retracts) held->unload();
}

Task<> ScratchHistory::bring_belongings(const RecordedTurn& turn) {
  const Scope& conversation = turn.conversation;
  if (copies_.try_emplace(conversation).second) {
    const Scope owner{conversation.bot, conversation.owner};
    const std::vector<StateWrite> writes{{owner, Forgettings::key, co_await real_.read_state(owner, Forgettings::key)}};
    if (writes.front().value) co_await scratch_.write_state(writes);
  }
  for (const Record& record : turn.records) {
    const auto* message = record.as<Message>();
    if (message == nullptr) continue;
    for (const auto& [reference, value] : references_in(conversation, *message)) {
      const Scope bytes = bytes_scope(conversation, reference.digest);
      co_await copy_chunks(real_, bytes, scratch_, bytes);
      if (const std::optional<Scope> text = reference.text())
        co_await copy_text(engine_.environment(), real_, *text, scratch_, *text);
    }
  }
}

Task<> ScratchHistory::bring_facts(std::string person, std::string plugin, Time now) {
  const std::string key = StoredFacts::key(plugin);
  Time& due = facts_due_.try_emplace({person, key}, Time::min()).first->second;
  if (now < due) co_return;
  due = Time::max();
  const Scope owner{engine_.config().name, std::move(person)};
  StoredFacts known;
  try {
    known = StoredFacts::decode(co_await real_.read_state(owner, key));
  } catch (const Error& error) {
    // A plugin of its own may keep something else under that key.
    if (error.code() != Errc::store_unreadable) throw;
  }
  if (known.facts.empty()) co_return;
  std::erase_if(known.facts, [&](const StoredFact& fact) {
    if (fact.made > now) due = std::min(due, fact.made);
    return fact.made > now;
  });
  const std::vector<StateWrite> writes{{owner, key, known.encode()}};
  co_await scratch_.write_state(writes);
}

void ScratchHistory::note_start(const RecordedTurn& turn, Seq start) {
  constexpr std::size_t most_undone_in_a_row = 100;
  auto& starts = copies_[turn.conversation].starts;
  starts.emplace_back(turn.records.front().seq, start);
  if (starts.size() > most_undone_in_a_row) starts.pop_front();
}

Task<> ScratchHistory::apply_sequel(const RecordedTurn& turn) {
  for (const Record& record : turn.sequel) {
    Commit change;
    if (const auto* undo = record.as<Retraction>()) {
      Copy& copy = copies_[turn.conversation];
      Seq start = 0;
      for (; !copy.starts.empty() && copy.starts.back().first >= undo->from; copy.starts.pop_back())
        start = copy.starts.back().second;
      if (undo->from <= copy.same_through) start = undo->from;
      if (start == 0) continue;
      change.add(Retraction{co_await retraction_start(scratch_, turn.conversation, start)});
    } else {
      change.add(record.body);
    }
    co_await commit(turn.conversation, std::move(change));
  }
}

Task<> ScratchHistory::erase(Scope scope) {
  if (scope.conversation.empty()) facts_due_.clear();
  unindexed_owners_.erase(scope);
  co_await scratch_.erase(scope);
  constexpr std::size_t erasures_between_sweeps = 16;
  if (++erasures_ % erasures_between_sweeps != 0) co_return;
  // Nobody reads the bot's lists of conversations, which would grow with each.
  const Scope bot{.bot = scope.bot};
  std::vector<StateWrite> removals;
  StateReader entries(scratch_, bot, index_keys::prefix);
  while (const StateEntry* entry = co_await entries.next()) removals.push_back({bot, entry->key});
  if (!removals.empty()) co_await scratch_.write_state(removals);
}

}  // namespace confab::replay
