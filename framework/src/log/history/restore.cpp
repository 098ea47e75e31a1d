#include <fmt/format.h>

#include "log/history/draft.hpp"
#include "log/history/export_reader.hpp"
#include "log/history/import.hpp"
#include "log/history/kept_spending.hpp"
#include "log/quotes/erasure_count.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/reader.hpp"

namespace confab {
namespace {

class Restorer {
 public:
  Restorer(Store& store, JsonScanner& scanner, const ImportOptions& options, ImportTally& tally)
      : store_(store), scanner_(scanner), reader_(scanner, options.bot), options_(options), tally_(tally) {}

  Task<> run() {
    bool found = false;
    while (std::optional<Scope> scope = co_await reader_.next_scope()) {
      exported_as_ = *scope;
      if (reader_.is_single() && !scope->conversation.empty()) {
        is_renamed_ = options_.conversation.value_or(scope->conversation) != scope->conversation;
        scope->owner = options_.user.value_or(scope->owner);
        scope->conversation = options_.conversation.value_or(scope->conversation);
      } else if (!is_selected(*scope)) {
        continue;
      }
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

 private:
  [[nodiscard]] bool is_selected(const Scope& scope) const {
    if (options_.conversation) {
      return scope.conversation == *options_.conversation && scope.owner == options_.user.value_or("local");
    }
    return !options_.user || scope.owner == *options_.user || options_.other_ids.contains(scope.owner);
  }

  Task<> restore_conversation(const Scope& conversation) {
    if (co_await clear_name(store_, conversation)) {
      std::uint64_t messages = 0;
      Draft draft(store_, conversation);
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
      if (scope.owner.empty() && (entry->key.starts_with(keys::open_prefix) || entry->key == erasure_count::key))
        continue;
      const std::optional<std::string> stored = co_await store_.read_state(scope, entry->key);
      if (stored && *stored != entry->value) ++tally_.kept_state;
      if (!stored) batch.add(StateWrite{scope, std::move(entry->key), std::move(entry->value)});
      if (batch.is_full()) co_await batch.write(store_);
    }
    co_await batch.write(store_);
  }

  Store& store_;
  JsonScanner& scanner_;
  ExportReader reader_;
  const ImportOptions& options_;
  ImportTally& tally_;
  std::uint64_t records_ = 0;
  Scope exported_as_;
  bool is_renamed_ = false;
};

}  // namespace

Task<> at_once(const Scope&, std::function<Task<>()> change) { co_await change(); }

Task<> restore_export(Store& store, JsonScanner& scanner, const ImportOptions& options, ImportTally& tally) {
  Restorer restorer(store, scanner, options, tally);
  co_await restorer.run();
}

Task<> import_history(Store& store, JsonScanner& scanner, const ImportOptions& options, ImportTally& tally) {
  const bool is_export = co_await starts_as_export(scanner);
  co_await (is_export ? restore_export : import_chat_log)(store, scanner, options, tally);
}

}  // namespace confab
