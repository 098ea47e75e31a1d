#pragma once

#include <confab/environment.hpp>
#include <confab/registry.hpp>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace confab {

enum class HistoryAction : std::uint8_t { list, show, file, export_, import_, fork, search, delete_ };

/// The command line of `confab history ACTION BOT.yaml …`. A flag that was not given stays unset: several actions
/// tell "no `-c`" from `-c default`. `run_history` checks the values and their combinations.
struct HistoryArguments {
  HistoryAction action = HistoryAction::list;
  /// First positional, required by every action: the bot's YAML file.
  std::filesystem::path bot_file;

  /// `-c, --conversation ID`, for every action.
  /// show, file, fork: the conversation to read (default `default`). list, export, delete: only this conversation.
  /// import: where a file's one conversation goes, or which one of a larger export to restore.
  std::optional<std::string> conversation;
  /// `--user USER`, for every action. With `-c`, and for show, file, fork and import: the owner (default `local`).
  /// Alone, for list, export and delete: all that belongs to this person, under each of their ids.
  std::optional<std::string> user;
  /// `--end-user NAME`, for list, search, export and delete: only what requests with that end user have stored.
  std::optional<std::string> end_user;
  /// `--json`, for every action: JSON lines instead of text. An export is JSON lines either way.
  bool json = false;

  /// `--all`. show: add retracted messages and every other record. delete: select the whole bot.
  bool all = false;

  /// `-o, --output FILE`, for export and file: a file to write whole or not at all, instead of stdout.
  std::optional<std::string> output;
  /// file's second positional, required.
  std::string digest;

  /// import's second positional, required: a file, a zip or a folder; `-` is stdin.
  std::string file;
  /// `--append`, for import: add a chat log's messages to a conversation that already holds others.
  bool append = false;
  /// `--with-erased`, for import: also bring back conversations of another program that were imported and deleted.
  bool with_erased = false;

  /// fork's second positional, optional: the new conversation's id. One is generated if it is not given.
  std::optional<std::string> new_id;
  /// `--turn N`, for fork: the last turn to copy (default: the last closed one).
  std::optional<std::uint64_t> turn;

  /// search's further positionals, `--any`, `--limit N` and `--rebuild`.
  std::vector<std::string> query;
  bool any = false;
  std::uint64_t limit = 20;
  bool rebuild = false;

  /// `--older-than AGE`, for delete: erase only the turns older than this, as in `90d` or `12h`.
  std::optional<std::string> older_than;
  /// `--dry-run`, for delete: tell what would be erased, and erase nothing.
  bool dry_run = false;
};

/// Loads the bot's file, does the action and returns the exit code. Bad usage is reported here, with code 2. Other
/// failures are thrown: `invalid_config` for the bot's file (exit 2), and anything else for exit 1.
Task<int> run_history(Environment& environment, const Registry& registry, HistoryArguments arguments);

}  // namespace confab
