#include "log/history/export.hpp"

#include <confab/text.hpp>
#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "log/conversations/index_keys.hpp"
#include "log/conversations/named_scopes.hpp"
#include "log/conversations/vector_marks.hpp"
#include "log/history/file_export.hpp"
#include "log/quotes/erasure_count.hpp"
#include "log/quotes/filled_reader.hpp"
#include "log/transcript/keys.hpp"

namespace confab {
namespace {

class Exporter {
 public:
  Exporter(Store& store, std::function<void(std::string_view)> write, OnProgress progress, PersonOf person_of,
           bool is_single)
      : store_(store),
        write_(std::move(write)),
        progress_(std::move(progress)),
        person_of_(std::move(person_of)),
        is_single_(is_single),
        files_(store, [this](std::string_view line) { add_text(line); }, is_single) {}

  void begin(const std::string& bot, bool has_files) {
    Json header = {{"confab_export", has_files ? export_version : 1}, {"bot", bot}};
    if (is_single_) header["single"] = true;
    add_line(header);
  }

  Task<> add_scope(const Scope& scope) {
    const bool is_conversation = !scope.conversation.empty();
    if (is_conversation && co_await is_draft(store_, scope)) co_return;
    unopened_ = scope;
    const Seq revision = is_conversation ? co_await store_.revision(scope) : 0;
    co_await files_.add_files_of(scope, revision);
    if (revision != 0) open_section();
    const std::uint64_t records = revision != 0 ? co_await add_records(scope, revision) : 0;
    const std::uint64_t entries = co_await add_state(scope);
    if (!unopened_) add_line({{"end", "scope"}, {"records", records}, {"entries", entries}, {"revision", revision}});
  }

  void add_part_of_state(const Scope& owner, const std::vector<StateEntry>& entries) {
    if (entries.empty()) return;
    unopened_ = owner;
    open_section();
    for (const StateEntry& entry : entries) add_stored(state_line_start(entry.key), entry.value);
    add_line({{"end", "scope"}, {"records", 0}, {"entries", entries.size()}, {"revision", 0}});
  }

  void end() {
    Json last = {{"end", "export"}, {"scopes", scopes_}};
    if (files_.sections() > 0) last["files"] = files_.sections();
    add_line(last);
    write_(lines_);
  }

 private:
  /// Put off until there is something to put in it.
  void open_section() {
    if (!unopened_) return;
    Json names = Json::object();
    if (!unopened_->owner.empty()) names["user"] = unopened_->owner;
    if (!unopened_->conversation.empty()) names["conversation"] = unopened_->conversation;
    add_line({{"scope", names}});
    ++scopes_;
    unopened_.reset();
  }

  Task<std::uint64_t> add_records(const Scope& conversation, Seq revision) {
    std::uint64_t count = 0;
    FilledReader records(store_, conversation, revision, person_of_, References::keep);
    while (const StoredRecord* record = co_await records.next()) {
      add_stored(record_line_start, record->json);
      ++count;
      progress_("records exported", ++records_);
    }
    co_return count;
  }

  Task<std::uint64_t> add_state(const Scope& scope) {
    std::uint64_t count = 0;
    StateReader state(store_, scope);
    while (const StateEntry* entry = co_await state.next()) {
      if (scope.owner.empty() && is_the_stores_own(entry->key)) continue;
      if (index_keys::includes(entry->key)) continue;
      if (vector_keys::includes(entry->key) || entry->key.starts_with(file_keys::listing_prefix)) continue;
      open_section();
      add_stored(state_line_start(entry->key), entry->value);
      ++count;
    }
    co_return count;
  }

  void add_line(const Json& object) { lines_.append(dump_json(object)) += '\n'; }

  void add_stored(std::string_view start, std::string_view stored) {
    lines_.append(start).append(stored);
    add_text("}");
  }

  /// Ends the line.
  void add_text(std::string_view text) {
    constexpr std::size_t piece_bytes = 64 * limits::kib;
    lines_.append(text) += '\n';
    if (lines_.size() < piece_bytes) return;
    write_(lines_);
    lines_.clear();
  }

  Store& store_;
  std::function<void(std::string_view)> write_;
  OnProgress progress_;
  PersonOf person_of_;
  bool is_single_;
  FileExporter files_;
  std::string lines_;
  std::optional<Scope> unopened_;
  std::uint64_t scopes_ = 0;
  std::uint64_t records_ = 0;
};

}  // namespace

bool is_the_stores_own(std::string_view key) {
  return key.starts_with(keys::open_prefix) || key == erasure_count::key || key.starts_with(file_keys::loose_prefix);
}

std::string state_line_start(std::string_view key) {
  std::string start = R"({"state":)";
  append_json_string(start, key);
  return start + R"(,"value":)";
}

Task<> export_history(Store& store, std::string bot, std::vector<Scope> selection,
                      std::function<void(std::string_view)> write, OnProgress progress, PersonOf person_of) {
  Exporter exporter(store, std::move(write), std::move(progress), std::move(person_of),
                    selection.size() == 1 && !selection.front().conversation.empty());
  bool has_files = false;
  for (const Scope& within : selection) has_files = has_files || co_await has_sent_files(store, within);
  exporter.begin(bot, has_files);
  for (const Scope& within : selection) {
    NamedScopeReader scopes(store, within);
    while (const std::optional<Scope> scope = co_await scopes.next()) co_await exporter.add_scope(*scope);
  }
  exporter.end();
}

Task<> export_end_user_data(Store& store, std::string bot, const EndUserData& data,
                            std::function<void(std::string_view)> write, OnProgress progress, PersonOf person_of) {
  Exporter exporter(store, std::move(write), std::move(progress), std::move(person_of), false);
  bool has_files = false;
  for (const Scope& conversation : data.conversations)
    has_files = has_files || co_await has_sent_files(store, conversation);
  exporter.begin(bot, has_files);
  for (const Scope& owner : data.owners) {
    exporter.add_part_of_state(owner, co_await read_end_user_state(store, owner, data));
    for (const Scope& conversation : data.conversations) {
      if (is_within(conversation, owner)) co_await exporter.add_scope(conversation);
    }
  }
  exporter.end();
}

}  // namespace confab
