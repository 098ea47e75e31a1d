#include "history_fixture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab_stores/stores.hpp>

#include "log/conversations/index_keys.hpp"
#include "log/conversations/listing.hpp"
#include "log/files/references.hpp"
#include "log/files/uses.hpp"
#include "log/history/export.hpp"
#include "log/quotes/erasure_count.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/reader.hpp"

namespace confab::testing {
namespace {

Task<std::string_view> take_piece(std::string_view& unread, std::string& buffer, std::size_t size) {
  // One buffer serves every piece, as it does for a file.
  buffer = unread.substr(0, size);
  unread.remove_prefix(buffer.size());
  co_return buffer;
}

}  // namespace

FragileStore::FragileStore() : inner_(make_memory_store()) {}

void FragileStore::spend_write() {
  if (writes_left && (*writes_left)-- <= 0) throw Error(Errc::store_failed, "killed");
}

Task<> FragileStore::append(const Append& append) {
  spend_write();
  return inner_->append(append);
}

Task<std::vector<StoredRecord>> FragileStore::read(const Scope& conversation, RecordRange range) {
  return inner_->read(conversation, range);
}

Task<bool> FragileStore::write_state(const std::vector<StateWrite>& writes) {
  spend_write();
  return inner_->write_state(writes);
}

Task<std::optional<std::string>> FragileStore::read_state(const Scope& scope, const std::string& key) {
  return inner_->read_state(scope, key);
}

Task<std::vector<StateEntry>> FragileStore::list_state(const Scope& scope, const KeyRange& range) {
  if (before_listing_state && !scope.conversation.empty()) {
    const auto writer = std::exchange(before_listing_state, nullptr);
    co_await writer();
  }
  co_return co_await inner_->list_state(scope, range);
}

Task<std::vector<Scope>> FragileStore::list(const Scope& within, const std::optional<Scope>& after, std::size_t limit) {
  return inner_->list(within, after, limit);
}

Task<> FragileStore::erase_records(const Scope& conversation, Seq from, Seq to) {
  spend_write();
  needs_scrubbing = true;
  return inner_->erase_records(conversation, from, to);
}

Task<> FragileStore::erase(const Scope& scope) {
  spend_write();
  needs_scrubbing = true;
  return inner_->erase(scope);
}

Task<> FragileStore::scrub() {
  spend_write();
  needs_scrubbing = false;
  return inner_->scrub();
}

Task<Seq> History::write_later(std::vector<Record::Body> bodies, Scope conversation) {
  Append append{.conversation = conversation, .follows = co_await store.revision(conversation)};
  const auto newest = co_await store.read(conversation, {.direction = Direction::backward, .limit = 1});
  const auto saved = co_await store.read_state(conversation, keys::checkpoint);
  Checkpoint folded = saved ? Checkpoint::decode(*saved) : Checkpoint();
  Record record{.seq = append.follows, .time = environment.clock().now()};
  if (!newest.empty()) record.turn = decode_record(newest.front()).turn;
  bool has_changed = false;
  std::optional<StateWrite> mark;
  for (Record::Body& body : bodies) {
    ++record.seq;
    record.body = std::move(body);
    if (const auto* start = record.as<TurnStart>()) {
      ++record.turn;
      mark = keys::mark_open(conversation);
      if (start->id) append.state.push_back({conversation, keys::id_prefix + *start->id, fmt::to_string(record.seq)});
    }
    if (record.as<TurnEnd>() != nullptr) mark = keys::mark_closed(conversation);
    if (const auto* message = record.as<Message>()) {
      MessageFields numbered = message->fields();
      numbered.seq = record.seq;
      add_file_references(conversation, Message(std::move(numbered)), append.state);
    }
    if (const auto* undo = record.as<Retraction>())
      co_await add_undone_files(store, conversation, undo->from, append.state);
    has_changed = folded.apply(record) || has_changed;
    append.records.push_back(encode_record(record));
  }
  if (mark) append.state.push_back(*mark);
  if (has_changed) append.state.push_back({conversation, keys::checkpoint, folded.encode()});
  co_await store.append(append);
  co_return append.follows + 1;
}

Seq History::write(const std::vector<Record::Body>& bodies, const Scope& conversation) {
  return environment.run(write_later(bodies, conversation));
}

Seq History::turn(const std::string& text, const Scope& conversation) {
  const Seq start = open_turn(text, conversation);
  write({Message(Role::assistant, "Re: " + text), TurnEnd{}}, conversation);
  return start;
}

Seq History::open_turn(const std::string& text, const Scope& conversation) {
  return write({TurnStart{text.substr(0, 100)}, Message(Role::user, text)}, conversation);
}

void History::set(const Scope& scope, const std::string& key, const std::string& value) {
  environment.run(store.write_state({{scope, key, value}}));
}

std::vector<StoredRecord> History::stored(const Scope& conversation) {
  std::vector<StoredRecord> all;
  RecordReader reader(store, conversation);
  while (const StoredRecord* record = environment.run(reader.next())) all.push_back(*record);
  return all;
}

std::vector<Record> History::records(const Scope& conversation) {
  std::vector<Record> all;
  for (const StoredRecord& record : stored(conversation)) all.push_back(decode_record(record));
  return all;
}

std::vector<Message> History::messages(const Scope& conversation) {
  std::vector<Message> all;
  for (const Record& record : records(conversation)) {
    if (const auto* message = record.as<Message>()) all.push_back(*message);
  }
  return all;
}

Texts History::texts(const Scope& conversation) {
  Texts all;
  for (const Message& message : environment.run(read_messages_before(store, conversation, last_seq, 1'000'000))) {
    all.push_back(message.text());
  }
  std::ranges::reverse(all);
  return all;
}

std::map<std::string, std::string> History::state(const Scope& scope) {
  std::map<std::string, std::string> all;
  StateReader reader(store, scope);
  while (const StateEntry* entry = environment.run(reader.next())) all[entry->key] = entry->value;
  // This fixture keeps none, and index_test.cpp looks at it.
  std::erase_if(all, [](const auto& entry) { return index_keys::includes(entry.first); });
  // Only its changes mean anything.
  if (scope.owner.empty()) all.erase(erasure_count::key);
  return all;
}

Checkpoint History::checkpoint(const Scope& conversation) {
  return Checkpoint::decode(state(conversation).at(keys::checkpoint));
}

bool History::is_marked_open(const Scope& conversation) {
  return state({.bot = conversation.bot}).contains(keys::mark_open(conversation).key);
}

Texts History::listed() {
  Texts ids;
  const auto add = [&](const ConversationInfo& info) { ids.push_back(info.scope.conversation); };
  environment.run(list_conversations(store, {.bot = "bot"}, add));
  return ids;
}

std::string History::dump(const std::string& bot) {
  std::string text;
  ScopeReader scopes(store, {.bot = bot});
  while (const std::optional<Scope> scope = environment.run(scopes.next())) {
    if (scope->owner.empty() && state(*scope).empty()) continue;
    text += fmt::format("{:?} {:?}\n", scope->owner, scope->conversation);
    if (!scope->conversation.empty()) {
      text += fmt::format("revision {}\n", environment.run(store.revision(*scope)));
      for (const StoredRecord& record : stored(*scope)) text += record.json + '\n';
    }
    // The mark of an open turn also says whether it was imported.
    for (const auto& [key, value] : state(*scope))
      text += fmt::format("{:?}={}\n", key, key.starts_with("open/") ? "true" : value);
  }
  return text;
}

std::string History::exported(std::vector<Scope> selection) {
  std::string file;
  const auto add = [&](std::string_view lines) { file += lines; };
  environment.run(export_history(store, "bot", std::move(selection), add, options.progress));
  return file;
}

ImportTally History::import(const std::string& file, std::size_t piece_bytes) {
  std::string_view unread = file;
  std::string buffer;
  JsonScanner scanner([&] { return take_piece(unread, buffer, piece_bytes); }, "file");
  options.on_refused = [this](const Error& refusal) { refusals.emplace_back(refusal.what()); };
  ImportTally tally;
  environment.run(import_history(environment, store, scanner, options, tally));
  return tally;
}

std::string History::import_error(const std::string& file) {
  try {
    import(file);
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace confab::testing
