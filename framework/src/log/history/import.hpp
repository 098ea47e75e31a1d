#pragma once

#include <confab/environment.hpp>
#include <confab/error.hpp>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "log/conversations/conversations.hpp"
#include "log/history/erasure.hpp"
#include "log/history/json_scanner.hpp"

namespace confab {

class ExportFiles;
enum class Skipped : std::uint8_t;

/// An `Exclusively` for a store that nobody else writes to.
Task<> at_once(const Scope& conversation, std::function<Task<>()> change);

struct ImportOptions {
  std::string bot;
  /// The names of what a chat log leaves unnamed, or the new names of an export of one conversation. For any other
  /// export, the part of it to restore.
  std::optional<std::string> user;
  std::optional<std::string> conversation;
  /// The other ids of `user`, whose parts of an export are restored too.
  std::set<std::string> other_ids;
  /// Add a chat log's messages to a conversation that holds others.
  bool append = false;
  /// For a chat log that gives no times.
  Time now;
  /// For another program's export: the files that came with it, if any; whether conversations that were imported and
  /// then erased come back; and the time before which the bot keeps nothing.
  ExportFiles* files = nullptr;
  bool with_erased = false;
  std::optional<Time> kept_since;
  OnProgress progress = [](std::string_view, std::uint64_t) {};
  /// Told why a conversation was left as it is; the import goes on.
  std::function<void(const Error&)> on_refused = [](const Error&) {};
  /// Each conversation is compared and written under it.
  Exclusively exclusively = at_once;
};

struct ImportTally {
  /// Conversations that were created or added to, that held it all already, and that differ from the file's.
  std::uint64_t written = 0;
  std::uint64_t unchanged = 0;
  std::uint64_t refused = 0;
  /// Added.
  std::uint64_t messages = 0;
  std::uint64_t system_messages = 0;
  /// See `ChatLog::foreign_parts`.
  std::uint64_t foreign_parts = 0;
  /// Images and files that a chat log only names, and their owner does not have.
  std::uint64_t missing_files = 0;
  /// Conversations whose own name in a chat log overrode `ImportOptions::conversation`.
  std::uint64_t self_named = 0;
  /// Entries of a user's or the bot's state for which the store has another value, which stays.
  std::uint64_t kept_state = 0;
  /// Of another program's export: its name, the images and documents that were added, and what was left out.
  std::string program;
  std::uint64_t files = 0;
  std::map<Skipped, std::uint64_t> skipped;
};

/// Imports an export or a chat log, whichever `scanner` holds; docs/history.md gives the rules. A fault in the file
/// throws. The conversations before it stay, counted in `tally`, and nothing is left of the one that it is in.
Task<> import_history(Environment& environment, Store& store, JsonScanner& scanner, const ImportOptions& options,
                      ImportTally& tally);

/// The two halves of `import_history`.
Task<> import_chat_log(Environment& environment, Store& store, JsonScanner& scanner, const ImportOptions& options,
                       ImportTally& tally);
Task<> restore_export(Environment& environment, Store& store, JsonScanner& scanner, const ImportOptions& options,
                      ImportTally& tally);

}  // namespace confab
