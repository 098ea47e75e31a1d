#include "log/history/draft.hpp"

#include <algorithm>
#include <confab/text.hpp>
#include <iterator>
#include <nlohmann/json.hpp>
#include <set>
#include <span>
#include <utility>

#include "base/async.hpp"
#include "base/limits.hpp"
#include "log/conversations/conversations.hpp"
#include "log/conversations/counts.hpp"
#include "log/conversations/file_scopes.hpp"
#include "log/conversations/index_keys.hpp"
#include "log/conversations/indexing.hpp"
#include "log/conversations/labels.hpp"
#include "log/conversations/pauses.hpp"
#include "log/conversations/restored_turns.hpp"
#include "log/conversations/vector_marks.hpp"
#include "log/files/bytes.hpp"
#include "log/history/file_sweep.hpp"
#include "log/quotes/erasure_count.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/turn_view.hpp"

namespace confab {
namespace {

constexpr std::size_t batch_bytes = 2 * limits::mib;
/// What a store spends on an entry besides its text, roughly.
constexpr std::size_t entry_overhead = 64;

}  // namespace

void Batch::add(StoredRecord record) {
  bytes += record.json.size() + entry_overhead;
  append.records.push_back(std::move(record));
}

void Batch::add(StateWrite write) {
  bytes += write.key.size() + (write.value ? write.value->size() : 0) + entry_overhead;
  append.state.push_back(std::move(write));
}

bool Batch::is_full() const { return bytes >= batch_bytes; }

Task<> Batch::write(Store& store) {
  if (!append.records.empty()) {
    co_await store.append(append);
    append.follows = append.records.back().seq;
  } else if (!append.state.empty()) {
    co_await store.write_state(append.state);
  }
  append.records.clear();
  append.state.clear();
  bytes = 0;
}

Draft::Draft(Environment& environment, Store& store, Scope conversation)
    : environment_(environment), store_(store), conversation_(std::move(conversation)) {
  batch_.append.conversation = conversation_;
}

Task<> Draft::add(StoredRecord stored, const Record& record) {
  if (checkpoint_.apply(record)) has_checkpoint_ = true;
  if (record.as<TurnStart>() != nullptr) open_turn_ = OpenTurn{stored.seq};
  if (open_turn_) std::ranges::move(ids_of({&record, 1}), std::back_inserter(open_turn_->ids));
  if (open_turn_ && record.as<Parked>() != nullptr) open_turn_->is_parked = true;
  if (open_turn_ && record.as<Resumed>() != nullptr) open_turn_->is_parked = false;
  if (record.as<TurnEnd>() != nullptr) open_turn_.reset();
  if (const auto* message = record.as<Message>()) {
    for (auto& [reference, value] : references_in(conversation_, *message)) {
      batch_.add(reference.listing(value));
      new_references_[reference.digest].push_back(reference);
      has_files_ = true;
    }
  }
  if (const auto* undo = record.as<Retraction>(); undo != nullptr && has_files_)
    co_await add_undone_files(store_, conversation_, undo->from, batch_.append.state);
  if (std::optional<StateWrite> mark = retractions_.mark_for(conversation_, record)) batch_.add(std::move(*mark));
  place_ = {record.time, awaits_approval_after(record, place_.awaits_approval)};
  has_counts_ = has_counts_ || has_counts(record);
  last_ = stored.seq;
  batch_.add(std::move(stored));
  if (batch_.is_full()) co_await write_unpublished();
}

Task<> Draft::add(StateEntry entry) {
  if (entry.key == keys::checkpoint) {
    has_checkpoint_ = true;
    // Turns that a client gave name nobody, and a copy of those alone must not become the owner's own.
    const Json saved = checkpoint_.end_user ? Json() : parse_json(entry.value);
    if (saved.contains("end_user") && saved.at("end_user").is_string())
      checkpoint_.end_user = saved.at("end_user").get<std::string>();
  }
  if (entry.key == keys::checkpoint || entry.key == keys::draft || vector_keys::includes(entry.key)) co_return;
  if (index_keys::includes(entry.key)) co_return;
  if (entry.key == label_keys::pinned) is_pinned_ = true;
  if (entry.key == label_keys::forked) place_.time = std::max(place_.time, time_of_fork(entry.value));
  if (record_named_by(entry).value_or(0) > last_ || entry.key.starts_with(file_keys::listing_prefix)) co_return;
  const auto is_its_mark = [&entry](const std::string& id) { return entry.key == keys::id_prefix + id; };
  if (open_turn_ && std::ranges::any_of(open_turn_->ids, is_its_mark)) co_return;
  batch_.add(StateWrite{conversation_, std::move(entry.key), std::move(entry.value)});
  if (batch_.is_full()) co_await write_unpublished();
}

// The records are written first, so that a sweep spares each file from the moment that its uses are listed. Then no
// two need be claimed at once.
Task<> Draft::add_files(FileSource source) {
  if (new_references_.empty()) co_return;
  co_await write_unpublished();
  for (const auto& [digest, references] : std::exchange(new_references_, {})) {
    const FileHold hold = co_await claim_file(environment_, store_, bytes_scope(conversation_, digest));
    std::vector<StateWrite> uses{references.front().use("true"), held_mark(conversation_, digest)};
    for (const FileReference& reference : std::span(references).subspan(1)) uses.push_back(reference.use("true"));
    co_await store_.write_state(uses);
    std::set<std::string> roles;
    for (const FileReference& reference : references) {
      if (roles.insert(reference.role).second) co_await source(reference);
    }
  }
}

Task<> Draft::reserve_through(Seq revision) {
  if (revision <= last_) co_return;
  // A revision only moves with a record.
  batch_.add(encode_record({.seq = revision, .body = Recovery{}}));
  co_await write_unpublished();
  co_await store_.erase_records(conversation_, revision, revision);
}

Task<> Draft::write_unpublished() {
  if (!is_marked_) {
    is_marked_ = true;
    const std::vector<StateWrite> mark{{conversation_, keys::draft, "true"}};
    co_await store_.write_state(mark);
  }
  co_await batch_.write(store_);
}

Task<> Draft::fill_and_publish(Task<> filling) {
  co_await std::move(filling);
  if (has_checkpoint_) batch_.add(StateWrite{conversation_, keys::checkpoint, checkpoint_.encode()});
  relist_pause(conversation_, std::nullopt, checkpoint_.pause, batch_.append.state);
  if (open_turn_) {
    if (!open_turn_->is_parked) batch_.add(mark_restored(conversation_));
    // State that was read later than the records may already have lost these ids to a rollback.
    for (const std::string& id : open_turn_->ids) batch_.add(keys::mark_id(conversation_, id, open_turn_->start));
  }
  if (is_marked_) batch_.add(StateWrite{conversation_, keys::draft, std::nullopt});
  if (last_ != 0) add_move(conversation_, std::nullopt, place_, batch_.append.state);
  if (has_counts_) batch_.add(index_keys::mark_due(conversation_, last_));
  if (is_pinned_) batch_.add(index_keys::mark_pinned(conversation_, true));
  co_await batch_.write(store_);
}

Task<> Draft::give_up() {
  co_await erase_draft(store_, conversation_);
  if (has_files_) co_await sweep_files_of(environment_, store_, conversation_);
}

Task<> Draft::complete(Task<> filling) {
  const std::optional<Error> failure = co_await attempt(fill_and_publish(std::move(filling)));
  if (!failure) co_return;
  // If this fails too, the mark still hides what is left.
  if (is_marked_) co_await attempt(give_up());
  throw Error(*failure);
}

Task<bool> clear_name(Store& store, const Scope& conversation) {
  if (!co_await is_draft(store, conversation)) co_return !co_await conversation_exists(store, conversation);
  co_await erase_draft(store, conversation);
  co_return true;
}

}  // namespace confab
