#include <fmt/format.h>

#include <confab/async.hpp>
#include <set>
#include <utility>

#include "log/conversations/counts.hpp"
#include "log/conversations/file_scopes.hpp"
#include "log/conversations/index_keys.hpp"
#include "log/files/bytes.hpp"
#include "log/files/chunks.hpp"
#include "log/files/uploads.hpp"
#include "log/history/draft.hpp"
#include "log/history/export.hpp"
#include "log/history/export_reader.hpp"
#include "log/history/file_sweep.hpp"
#include "log/history/import.hpp"
#include "log/history/kept_spending.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/reader.hpp"

namespace confab {
namespace {

class Restorer {
 public:
  Restorer(Environment& environment, Store& store, JsonScanner& scanner, const ImportOptions& options,
           ImportTally& tally)
      : environment_(environment),
        store_(store),
        scanner_(scanner),
        reader_(scanner, options.bot, [this](ExportedFile file) { return hold_ready(std::move(file)); }),
        options_(options),
        tally_(tally) {}

  Task<> run() {
    const std::optional<Error> failure = co_await attempt(restore_all());
    const std::optional<Error> unswept = co_await attempt(sweep_unneeded_files());
    if (failure || unswept) throw Error(failure ? *failure : *unswept);
  }

 private:
  Task<> restore_all() {
    bool found = false;
    while (const std::optional<Scope> exported = co_await reader_.next_scope()) {
      exported_as_ = *exported;
      const std::optional<Scope> scope = place_for(exported_as_);
      if (!scope) continue;
      is_renamed_ = scope->conversation != exported_as_.conversation;
      found = true;
      if (scope->conversation.empty()) {
        co_await add_missing_state(*scope);
      } else {
        co_await options_.exclusively(*scope, [&] { return restore_conversation(*scope); });
      }
    }
    if (found || (!options_.user && !options_.conversation)) co_return;
    throw Error(Errc::not_found,
                "the export holds nothing under that name; for an export of several conversations, -c and --user "
                "choose the part to restore");
  }

  /// Nothing if it is not to be restored.
  [[nodiscard]] std::optional<Scope> place_for(const Scope& scope) const {
    if (!reader_.is_single() || scope.conversation.empty())
      return is_selected(scope) ? std::optional(scope) : std::nullopt;
    return Scope{scope.bot, options_.user.value_or(scope.owner), options_.conversation.value_or(scope.conversation)};
  }

  /// Stores a file for the first of its users that is to be restored, as if that were about to be sent it.
  Task<> hold_ready(ExportedFile file) {
    for (const Scope& user : file.users) {
      const std::optional<Scope> place = place_for(user);
      if (!place) continue;
      const Scope bytes = bytes_scope(*place, file.digest);
      const Scope text = text_beside(bytes, file.end_user);
      held_ready_.insert(file.facts ? text : bytes);
      holders_.insert(*place);
      const FileHold hold = co_await hold_file(environment_, store_, *place, file.digest);
      if (!file.facts) {
        co_await write_chunks(store_, bytes, file.bytes);
      } else if (!co_await read_text_facts(store_, text)) {
        co_await keep_text(environment_, store_, text, std::move(file.passages), std::move(*file.facts), file.time);
      }
      break;
    }
  }

  /// For whoever has claimed the file. An erasure may have taken it since it was held ready.
  Task<> require_file(FileReference reference) {
    const Scope bytes = bytes_scope(reference.conversation, reference.digest);
    const std::optional<Scope> text = reference.text();
    const bool lacks_bytes = held_ready_.contains(bytes) && !co_await stored_size(store_, bytes);
    if (lacks_bytes || (text && held_ready_.contains(*text) && !co_await read_text_facts(store_, *text)))
      throw Error(Errc::store_conflict, "a file was erased while it was being imported; import again");
  }

  /// Those of the conversations that were refused, or never reached.
  Task<> sweep_unneeded_files() {
    if (holders_.empty()) co_return;
    const auto is_abandoned = [this](const Scope& holder, Time) { return holders_.contains(holder); };
    // They may be ones that had been erased.
    if (co_await sweep_files(environment_, store_, {.bot = options_.bot}, is_abandoned)) co_await store_.scrub();
  }

  Task<> restore_upload(const Scope& owner, Upload upload) {
    const FileHold hold = co_await claim_file(environment_, store_, bytes_scope(owner, upload.file.digest));
    co_await require_file({.conversation = owner, .digest = upload.file.digest});
    if (co_await has_bytes(store_, owner, upload.file.digest)) co_await list_upload(store_, owner, std::move(upload));
  }

  [[nodiscard]] bool is_selected(const Scope& scope) const {
    if (options_.conversation) {
      return scope.conversation == *options_.conversation && scope.owner == options_.user.value_or("local");
    }
    return !options_.user || scope.owner == *options_.user || options_.other_ids.contains(scope.owner);
  }

  Task<> restore_conversation(const Scope& conversation) {
    if (co_await clear_name(store_, conversation)) {
      std::uint64_t messages = 0;
      Draft draft(environment_, store_, conversation);
      co_await draft.complete(fill(conversation, draft, messages));
      ++tally_.written;
      tally_.messages += messages;
    } else if (co_await is_stored(conversation)) {
      ++tally_.unchanged;
    } else {
      ++tally_.refused;
      options_.on_refused(scanner_.error_at(
          reader_.scope_line(),
          fmt::format("{} already exists and differs from this export, which cannot be appended to it; to replace it, "
                      "remove it with `confab history delete` first",
                      describe(conversation)),
          Errc::already_exists));
    }
  }

  Task<> fill(const Scope& conversation, Draft& draft, std::uint64_t& messages) {
    KeptSpending kept = co_await KeptSpending::read(store_, exported_as_);
    if (conversation != exported_as_) co_await kept.note_for(store_, conversation);
    while (auto checked = co_await reader_.next_record()) {
      kept.add(checked->record.seq, checked->record.time);
      if (checked->record.as<Message>() != nullptr) ++messages;
      co_await draft.add(std::move(checked->stored), checked->record);
      options_.progress("records imported", ++records_);
    }
    co_await draft.add_files([this](const FileReference& reference) { return require_file(reference); });
    while (auto entry = co_await reader_.next_entry()) {
      if (entry->key == keys::tallied) continue;
      // Deleting a copy must not reach the original's forks.
      if (!is_renamed_ || !entry->key.starts_with(keys::automatic_fork_prefix)) co_await draft.add(std::move(*entry));
    }
    if (std::optional<StateEntry> tallied = kept.tallied()) co_await draft.add(std::move(*tallied));
    co_await draft.reserve_through(reader_.revision());
  }

  /// Whether the conversation starts with the export's records. It may have gone on since.
  Task<bool> is_stored(const Scope& conversation) {
    RecordReader records(store_, conversation);
    while (const auto checked = co_await reader_.next_record()) {
      const StoredRecord* stored = co_await records.next();
      if (stored == nullptr || *stored != checked->stored) co_return false;
      options_.progress("records imported", ++records_);
    }
    co_return true;
  }

  /// A value that the store has already may be newer than the export's, so it stays.
  Task<> add_missing_state(const Scope& scope) {
    Batch batch;
    while (auto entry = co_await reader_.next_entry()) {
      if ((scope.owner.empty() && is_the_stores_own(entry->key)) || index_keys::includes(entry->key)) continue;
      const std::optional<std::string> stored = co_await store_.read_state(scope, entry->key);
      if (stored && *stored != entry->value) ++tally_.kept_state;
      if (stored) continue;
      if (!scope.owner.empty() && (entry->key.starts_with(keys::spent_prefix) || entry->key.starts_with(ended_prefix)))
        batch.add(index_keys::mark_spent(scope, entry->key));
      if (std::optional<Upload> upload = scope.owner.empty() ? std::nullopt : upload_in(*entry)) {
        co_await restore_upload(scope, std::move(*upload));
      } else {
        batch.add(StateWrite{scope, std::move(entry->key), std::move(entry->value)});
      }
      if (batch.is_full()) co_await batch.write(store_);
    }
    co_await batch.write(store_);
  }

  Environment& environment_;
  Store& store_;
  JsonScanner& scanner_;
  ExportReader reader_;
  const ImportOptions& options_;
  ImportTally& tally_;
  std::uint64_t records_ = 0;
  Scope exported_as_;
  bool is_renamed_ = false;
  /// File scopes, and the conversations for which they were held.
  std::set<Scope> held_ready_;
  std::set<Scope> holders_;
};

}  // namespace

Task<> at_once(const Scope&, std::function<Task<>()> change) { co_await change(); }

Task<> restore_export(Environment& environment, Store& store, JsonScanner& scanner, const ImportOptions& options,
                      ImportTally& tally) {
  Restorer restorer(environment, store, scanner, options, tally);
  co_await restorer.run();
}

Task<> import_history(Environment& environment, Store& store, JsonScanner& scanner, const ImportOptions& options,
                      ImportTally& tally) {
  const bool is_export = co_await starts_as_export(scanner);
  co_await (is_export ? restore_export : import_chat_log)(environment, store, scanner, options, tally);
}

}  // namespace confab
