#include "log/files/uses.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "log/conversations/conversations.hpp"
#include "log/conversations/file_scopes.hpp"
#include "log/files/references.hpp"
#include "log/transcript/reader.hpp"
#include "log/transcript/record.hpp"

namespace confab {
namespace {

/// Nothing if its message is erased or damaged.
Task<std::optional<FileUse>> read_document_use(Store& store, FileReference reference) {
  const RecordRange place{.from = reference.seq, .to = reference.seq, .limit = 1};
  try {
    for (const StoredRecord& stored : co_await store.read(reference.conversation, place)) {
      const Record record = decode_record(stored);
      const auto* message = record.as<Message>();
      if (message == nullptr) break;
      for (const Part& part : message->parts()) {
        const auto* file = part.as<Attachment>();
        if (file != nullptr && file->text_tokens > 0 && text_scope(reference.conversation, *file) == reference.text())
          co_return FileUse{reference.conversation, *message, *file};
      }
    }
  } catch (const Error& error) {
    if (error.code() != Errc::store_unreadable) throw;
  }
  co_return std::nullopt;
}

/// Whether a tool gave it whose result later turns do not see.
Task<bool> serves_one_turn(Store& store, const FileUse& use) {
  const auto* result = use.message.parts().front().as<ToolResult>();
  if (result == nullptr) co_return false;
  RecordReader records(store, use.conversation,
                       {.to = use.message.seq(), .direction = Direction::backward, .limit = 8});
  while (const StoredRecord* stored = co_await records.next()) {
    const Record record = decode_record(*stored);
    const auto* reply = record.as<Message>();
    if (reply == nullptr || reply->role() == Role::tool) continue;
    co_return std::ranges::any_of(reply->parts(), [result](const Part& part) {
      const auto* call = part.as<ToolCall>();
      return call != nullptr && call->id == result->call_id && call->transient;
    });
  }
  co_return false;
}

}  // namespace

void add_file_references(const Scope& conversation, const Message& message, std::vector<StateWrite>& writes) {
  for (const auto& [reference, value] : references_in(conversation, message)) {
    writes.push_back(reference.listing(value));
    writes.push_back(reference.use("true"));
    StateWrite no_orphan = held_mark(conversation, reference.digest);
    if (std::ranges::count(writes, no_orphan.key, &StateWrite::key) == 0) writes.push_back(std::move(no_orphan));
  }
}

Task<std::optional<FileUse>> find_use(Store& store, Scope text, std::function<Task<bool>(const Scope&)> fits) {
  const Scope bytes = bytes_beside(text);
  std::optional<FileUse> latest;
  StateReader uses(store, bytes, uses_in_role(text_role(text)));
  while (const StateEntry* entry = co_await uses.next()) {
    const FileReference reference = FileReference::of_use(bytes, entry->key);
    const StateWrite listed = reference.listing();
    if (co_await store.read_state(listed.scope, listed.key) != file_keys::document) continue;
    if (!co_await fits(reference.conversation) || co_await is_draft(store, reference.conversation)) continue;
    std::optional<FileUse> use = co_await read_document_use(store, reference);
    if (!use || (latest && use->message.fields().time <= latest->message.fields().time)) continue;
    if (!co_await serves_one_turn(store, *use)) latest = std::move(use);
  }
  co_return latest;
}

Task<std::optional<Time>> last_brought(Store& store, Scope text) {
  const Scope bytes = bytes_beside(text);
  std::optional<Time> latest;
  StateReader uses(store, bytes, uses_in_role(text_role(text)));
  while (const StateEntry* entry = co_await uses.next()) {
    if (const std::optional<FileUse> use = co_await read_document_use(store, FileReference::of_use(bytes, entry->key)))
      latest = std::max(latest, std::optional(use->message.fields().time));
  }
  co_return latest;
}

Task<std::vector<FileUse>> documents_of(Store& store, Scope conversation, std::size_t limit) {
  std::vector<FileUse> documents;
  std::set<std::pair<std::string, std::string>> seen;
  StateReader listings(store, conversation, file_keys::listing_prefix);
  while (documents.size() < limit) {
    const StateEntry* entry = co_await listings.next();
    if (entry == nullptr) break;
    const std::optional<FileReference> reference = FileReference::of_listing(conversation, entry->key);
    if (!reference || entry->value != file_keys::document || seen.contains({reference->digest, reference->role}))
      continue;
    std::optional<FileUse> use = co_await read_document_use(store, *reference);
    if (!use) continue;
    if (co_await serves_one_turn(store, *use)) {
      const std::optional<std::uint64_t> open = co_await open_turn_number(store, conversation);
      if (open != use->message.turn()) continue;
    }
    seen.emplace(reference->digest, reference->role);
    documents.push_back(std::move(*use));
  }
  co_return documents;
}

Task<bool> refers_to_file(Store& store, Scope conversation, std::string digest) {
  StateReader listings(store, conversation, file_keys::listing_prefix);
  while (const StateEntry* entry = co_await listings.next()) {
    const std::optional<FileReference> reference = FileReference::of_listing(conversation, entry->key);
    if (reference && reference->digest == digest && co_await reference->exists(store)) co_return true;
  }
  co_return false;
}

}  // namespace confab
