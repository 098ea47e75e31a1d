#include "log/history/deletion_preview.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "log/conversations/file_scopes.hpp"
#include "log/files/references.hpp"
#include "log/history/deletion.hpp"
#include "log/history/record_erasure.hpp"
#include "log/quotes/learned_facts.hpp"
#include "log/transcript/record.hpp"

namespace confab {
namespace {

/// A dry run reports a fork once for each way by which copies came to it.
Task<std::vector<ErasedConversation>> each_once(Store& store, std::vector<ErasedConversation> reported) {
  std::vector<ErasedConversation> merged;
  for (ErasedConversation& one : reported) {
    const auto known = std::ranges::find(merged, one.scope, &ErasedConversation::scope);
    if (known == merged.end()) {
      merged.push_back(std::move(one));
    } else if (!known->turns || !one.turns) {
      known->turns.reset();
    } else {
      for (const SeqRanges::Range& range : one.records.ranges()) known->records.add(range.from, range.to);
      known->turns = (co_await pick_spans(store, known->scope, known->records)).turns;
    }
  }
  co_return merged;
}

Task<bool> is_used_elsewhere(Store& store, const DeletionPreview& preview, Scope bytes) {
  StateReader uses(store, bytes, file_keys::use_prefix);
  while (const StateEntry* entry = co_await uses.next()) {
    const FileReference use = FileReference::of_use(bytes, entry->key);
    if (!preview.takes(use.conversation, use.seq) && co_await use.exists(store)) co_return true;
  }
  co_return false;
}

/// Damage must not keep anyone from deleting, so then it has no name.
Task<std::string> name_of_referred(Store& store, const FileReference& reference) {
  try {
    const RecordRange place{.from = reference.seq, .to = reference.seq, .limit = 1};
    for (const StoredRecord& stored : co_await store.read(reference.conversation, place)) {
      const Record record = decode_record(stored);
      if (record.as<Message>() == nullptr) break;
      for (const Part& part : record.as<Message>()->parts()) {
        if (const auto* file = part.as<Attachment>(); file != nullptr && file->digest == reference.digest)
          co_return file->name;
        if (const auto* image = part.as<Image>(); image != nullptr && image->digest == reference.digest)
          co_return image->name;
      }
    }
  } catch (const Error& error) {
    if (error.code() != Errc::store_unreadable) throw;
  }
  co_return "";
}

Task<> preview_files(Store& store, DeletionPreview& preview) {
  std::set<Scope> seen;
  for (const ErasedConversation& erased : preview.conversations) {
    StateReader listings(store, erased.scope, file_keys::listing_prefix);
    while (const StateEntry* entry = co_await listings.next()) {
      const std::optional<FileReference> reference = FileReference::of_listing(erased.scope, entry->key);
      if (!reference || !preview.takes(erased.scope, reference->seq)) continue;
      const Scope bytes = bytes_scope(erased.scope, reference->digest);
      if (seen.contains(bytes) || !co_await reference->exists(store)) continue;
      seen.insert(bytes);
      std::string name = co_await name_of_referred(store, *reference);
      const bool stays = co_await is_used_elsewhere(store, preview, bytes);
      (stays ? preview.staying_files : preview.erased_files).push_back(std::move(name));
    }
  }
  // The listings have the newest first.
  std::ranges::reverse(preview.erased_files);
  std::ranges::reverse(preview.staying_files);
}

Task<> preview_facts(Store& store, DeletionPreview& preview, std::optional<Time> cutoff) {
  std::set<Learner> learners;
  for (const ErasedConversation& erased : preview.conversations) {
    for (Learner& learner : co_await read_learners(store, erased.scope)) learners.insert(std::move(learner));
  }
  for (const Learner& learner : learners) {
    const std::string& bot = learner.person.bot;
    StoredFacts stored =
        StoredFacts::decode(co_await store.read_state(learner.person, StoredFacts::key(learner.plugin)));
    const StoredFacts before = stored;
    drop_learned(stored, [&](const QuoteSource& origin) {
      return preview.takes({bot, origin.owner, origin.conversation}, origin.number);
    });
    const auto add_missing = [&](const StoredFacts& from, const StoredFacts& in, auto& facts) {
      for (const StoredFact& fact : from.facts) {
        const bool has_expired = fact.kept != Time() && fact.kept < cutoff;
        if (!has_expired && in.find(fact.id) == nullptr) facts.push_back({learner.person.owner, fact.text});
      }
    };
    add_missing(before, stored, preview.erased_facts);
    add_missing(stored, before, preview.returning_facts);
  }
}

}  // namespace

bool DeletionPreview::takes(const Scope& conversation, Seq seq) const {
  const auto erased = std::ranges::find(conversations, conversation, &ErasedConversation::scope);
  return erased != conversations.end() && (!erased->turns || erased->records.contains(seq));
}

Task<DeletionPreview> preview_deletion(Environment& environment, Store& store, Scope conversation,
                                       std::optional<Time> cutoff) {
  std::vector<ErasedConversation> reported;
  const Deletion deletion =
      co_await delete_history(environment, store, {.selection = {std::move(conversation)}, .dry_run = true}, {},
                              [&reported](const ErasedConversation& erased) { reported.push_back(erased); });
  DeletionPreview preview{.remote_copies = deletion.remote.remaining.size()};
  preview.conversations = co_await each_once(store, std::move(reported));
  co_await preview_files(store, preview);
  co_await preview_facts(store, preview, cutoff);
  co_return preview;
}

}  // namespace confab
