#include "log/foreign/foreign_import.hpp"

#include <fmt/format.h>

#include <charconv>
#include <confab/async.hpp>
#include <nlohmann/json.hpp>
#include <set>

#include "base/strings.hpp"
#include "log/conversations/titles.hpp"
#include "log/foreign/edits.hpp"
#include "log/foreign/foreign_reader.hpp"
#include "log/foreign/ledger.hpp"
#include "log/foreign/recognition.hpp"
#include "log/foreign/turn_writer.hpp"
#include "log/foreign/values.hpp"
#include "log/search/indexing.hpp"

namespace confab {
namespace foreign {
namespace {

class FileImport {
 public:
  FileImport(Environment& environment, Store& store, JsonScanner& scanner, const Format& format,
             const ImportOptions& options, ImportTally& tally)
      : environment_(environment),
        store_(store),
        scanner_(scanner),
        format_(format),
        options_(options),
        tally_(tally),
        owner_(options.user.value_or("local")) {}

  Task<> run() {
    tally_.program = format_.layout.program;
    co_await read_conversations(
        scanner_, format_, options_.progress,
        [this](const Json& header, Thread& thread, std::uint64_t line) { return take(header, thread, line); });
    co_await index_words();
  }

 private:
  Task<> take(const Json& header, Thread& thread, std::uint64_t line) {
    std::string current;
    for (const std::string_view path : format_.layout.current) current += text_at(header, path);
    if (const std::uint64_t others = thread.choose_branch(current)) tally_.skipped[Skipped::other_branches] += others;
    const Heading heading = format_.heading(header, thread.ends());
    if (heading.is_secret) {
      ++tally_.skipped[Skipped::secret_chats];
      co_return;
    }
    if (options_.conversation) ++tally_.self_named;
    const Scope target = co_await place_of(heading);
    owners_.insert(target.owner);
    const std::optional<Error> failure = co_await attempt(
        options_.exclusively(target, [&] { return add_new_messages(target, heading, header, thread); }));
    if (!failure) co_return;
    if (failure->code() != Errc::already_exists) throw Error(*failure);
    ++tally_.refused;
    options_.on_refused(scanner_.error_at(line, failure->what(), failure->code()));
  }

  /// An earlier import may have been made under another of the person's ids.
  Task<Scope> place_of(const Heading& heading) {
    const std::string id = fmt::format("{}-{}", format_.layout.id_prefix, digest(heading.id, 16));
    for (const std::string& other : options_.other_ids) {
      const Scope earlier{options_.bot, other, id};
      if (other != owner_ && co_await Ledger::is_kept(store_, earlier)) co_return earlier;
    }
    co_return Scope{options_.bot, owner_, id};
  }

  [[nodiscard]] Mark mark_of(const TextSpool::Entry& entry, const Stamp& stamp, const Json& message) const {
    constexpr std::int64_t numbers_per_group = 65536;
    if (!format_.layout.is_numbered) return {.number = static_cast<std::int64_t>(entry.id)};
    std::int64_t number = 0;
    if (std::from_chars(stamp.id.data(), stamp.id.data() + stamp.id.size(), number).ec == std::errc())
      return {number / numbers_per_group, number};
    return {.number = static_cast<std::int64_t>(short_digest(dump_json(message)))};
  }

  template <class Read>
  auto at_line(std::uint64_t line, const Read& read) const {
    try {
      return read();
    } catch (const Error& error) {
      throw scanner_.error_at(line, error.what(), error.code());
    }
  }

  Task<> add_new_messages(const Scope& target, const Heading& heading, const Json& header, Thread& thread) {
    co_await clear_name(store_, target);
    Ledger ledger(store_, target);
    TurnWriter writer(environment_, store_, target, title_from(heading.title), ledger, options_, tally_);
    const Setting setting{header, options_.other_ids, tally_.skipped};
    SkipCounts counted_before;
    const Setting again{header, options_.other_ids, counted_before};
    Time time = heading.time.value_or(options_.now);
    bool has_imported = false;
    bool has_withheld = false;
    while (const std::optional<TextSpool::Entry> entry = thread.next()) {
      const Json message = at_line(entry->line, [&] { return parse_leniently(entry->text); });
      const Stamp stamp = format_.stamp(message);
      time = stamp.time.value_or(time);
      const Mark mark = mark_of(*entry, stamp, message);
      const Ledger::Status status = co_await ledger.status(mark);
      options_.progress("messages taken in", ++taken_);
      if (status == Ledger::Status::imported) {
        has_imported = true;
        if (!stamp.may_be_edited) continue;
      }
      const bool is_known = status == Ledger::Status::imported;
      std::optional<Said> said =
          at_line(entry->line, [&] { return format_.decode(message, is_known ? again : setting); });
      if (!said) continue;
      if (is_known) {
        if (!co_await is_new_version(store_, target, ledger.records_of(mark), *said)) continue;
        mark_as_edited(*said);
      }
      const bool is_expired = options_.kept_since && time < *options_.kept_since;
      if (is_expired || (status == Ledger::Status::erased && !options_.with_erased)) {
        ++tally_.skipped[is_expired ? Skipped::expired : Skipped::erased];
        has_withheld = true;
      } else {
        co_await writer.add(std::move(*said), time, mark, !format_.layout.is_numbered);
      }
    }
    if (co_await writer.finish()) {
      ++tally_.written;
    } else if (has_imported) {
      ++tally_.unchanged;
    } else if (!has_withheld) {
      ++tally_.skipped[Skipped::empty_conversations];
    }
  }

  /// A turn indexes only a few thousand messages before it recalls, so the first would miss the rest.
  Task<> index_words() {
    SearchIndex* index = store_.search_index();
    if (index == nullptr) co_return;
    std::uint64_t indexed = 0;
    const auto report = [&](std::size_t count) { options_.progress("messages indexed", indexed += count); };
    for (const std::string& owner : owners_) {
      const Scope within{options_.bot, owner};
      co_await despite_restarts([&] { return catch_up(store_, *index, within, large_batch_bytes, report); });
    }
  }

  Environment& environment_;
  Store& store_;
  JsonScanner& scanner_;
  const Format& format_;
  const ImportOptions& options_;
  ImportTally& tally_;
  std::string owner_;
  std::set<std::string> owners_;
  std::uint64_t taken_ = 0;
};

}  // namespace
}  // namespace foreign

Task<> import_any(Environment& environment, Store& store, JsonScanner& scanner, const ImportOptions& options,
                  ImportTally& tally) {
  const foreign::Format* format = co_await foreign::recognize(scanner);
  if (format == nullptr) co_return co_await import_history(environment, store, scanner, options, tally);
  foreign::FileImport importing(environment, store, scanner, *format, options, tally);
  co_await importing.run();
}

}  // namespace confab
