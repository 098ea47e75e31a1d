#include "arguments/syntax.hpp"
#include "history/history_command.hpp"
#include "history/index_command.hpp"
#include "log/search/search.hpp"

namespace confab::cli {
namespace {

Task<int> run_history_action(Program& program, HistoryArguments arguments) {
  return run_history(program.environment, program.registry, std::move(arguments));
}

struct HistoryHelp {
  std::string summary;
  std::string conversation;
  std::string user;
  std::string details;
};

Declared<HistoryArguments> add_history_action(Commands& history, const std::string& name, HistoryAction action,
                                              const HistoryHelp& help) {
  Declared declared = history.add(name, run_history_action, help.summary, help.details);
  auto& [syntax, arguments] = declared;
  arguments.action = action;
  syntax.bot_file(arguments.bot_file);
  syntax.id("-c,--conversation", "ID", arguments.conversation, help.conversation);
  syntax.id("--user", "USER", arguments.user, help.user);
  if (action == HistoryAction::list || action == HistoryAction::search || action == HistoryAction::export_ ||
      action == HistoryAction::delete_) {
    syntax.id("--end-user", "NAME", arguments.end_user, "Only this one's, of the people behind a key of the server's");
  }
  if (action != HistoryAction::file) syntax.flag("--json", arguments.json, "Write JSON lines");
  return declared;
}

void add_index(Commands& commands) {
  auto [syntax, arguments] =
      commands.add("index", run_index, "Build the search index and the vectors now",
                   R"(A running bot does this in the background. Use it after an import, or a change of `embeddings`.
If it is interrupted, the next run goes on from there.

Example:
  confab index bot.yaml)");
  syntax.bot_file(arguments.bot_file);
  syntax.flag("--json", arguments.json, "Write a JSON line");
}

}  // namespace

void add_history_commands(Commands& commands) {
  add_index(commands);
  Commands history = commands.add_group(
      "history", "Read, copy and erase conversations",
      R"(These need no API key. All work beside `confab serve`; beside another writer, only those that read.

Examples:
  confab history list bot.yaml
  confab history delete --help)");
  const std::string one = "The conversation (default: default)";
  const std::string owner = "The conversation's owner (default: local)";
  const std::string only = "Only this conversation";
  const std::string person = "Only this person's; with -c, the owner (default: local)";

  add_history_action(history, "list", HistoryAction::list, {"List conversations", only, person, R"(Examples:
  confab history list bot.yaml
  confab history list bot.yaml --user ana --json)"});

  auto show = add_history_action(history, "show", HistoryAction::show,
                                 {"Print a conversation, oldest message first", one, owner, R"(Examples:
  confab history show bot.yaml -c holiday
  confab history show bot.yaml --json --all)"});
  show.syntax.flag("--all", show.arguments.all, "Add retracted messages and every other record");

  auto file = add_history_action(history, "file", HistoryAction::file,
                                 {"Write a stored file on stdout, or to a file", one, owner,
                                  R"(Outcome lines and `history show` give each file's digest.

Example:
  confab history file bot.yaml -c report DIGEST -o chart.png)"});
  file.syntax.text("DIGEST", " ", file.arguments.digest, "The file's SHA-256", Syntax::Count::one);
  file.syntax.text("-o,--output", "FILE", file.arguments.output, "Write this file, complete or not at all");

  auto write = add_history_action(history, "export", HistoryAction::export_,
                                  {"Write conversations and their state on stdout, or to a file", only, person,
                                   R"(`history import` restores an export exactly, in any store.

Examples:
  confab history export bot.yaml -o backup.jsonl
  confab history export bot.yaml -c holiday | confab history import other.yaml -)"});
  write.syntax.text("-o,--output", "FILE", write.arguments.output, "Write this file, complete or not at all");

  auto import = add_history_action(history, "import", HistoryAction::import_,
                                   {"Read an export of confab or another program, or a chat log",
                                    "Where the file's one conversation goes, or which to restore", owner,
                                    R"(It knows ChatGPT, Claude, LibreChat, Open WebUI, ShareGPT and Telegram Desktop.
Running it again adds only what is new.

Examples:
  confab history import bot.yaml chatgpt-export.zip
  confab history import bot.yaml backup.jsonl
  confab history import bot.yaml -c old-chat messages.json)"});
  import.syntax.text("FILE", " ", import.arguments.file, "The file, zip or folder, or - for stdin", Syntax::Count::one);
  import.syntax.flag("--append", import.arguments.append, "Add a chat log to a conversation that differs");
  import.syntax.flag("--with-erased", import.arguments.with_erased, "Bring back imported chats that you deleted");

  auto fork = add_history_action(history, "fork", HistoryAction::fork,
                                 {"Copy a conversation, up to a closed turn", one, owner, R"(Examples:
  confab history fork bot.yaml -c holiday
  confab history fork bot.yaml -c holiday --turn 3 plan-b)"});
  fork.syntax.id("NEW_ID", " ", fork.arguments.new_id, "The copy's id (default: a generated one)");
  fork.syntax.count("--turn", fork.arguments.turn, 1'000'000'000'000, "The last turn to copy (default: the latest)");

  auto search = add_history_action(history, "search", HistoryAction::search,
                                   {"Find messages by their words, best first", only, person,
                                    R"(The query is plain text. Case and accents do not count.

Examples:
  confab history search bot.yaml dentist appointment
  confab history search bot.yaml --user ana --json -- -5 degrees)"});
  search.syntax.words("QUERY", search.arguments.query, "The words to find");
  search.syntax.flag("--any", search.arguments.any, "Any of the words will do");
  search.syntax.count("--limit", search.arguments.limit, max_hits, "The most hits (default: 20)");
  search.syntax.flag("--rebuild", search.arguments.rebuild, "First make the index anew from the history");

  auto erase =
      add_history_action(history, "delete", HistoryAction::delete_,
                         {"Erase history for good", only, person, R"(It needs -c, --user, --older-than or --all.

Examples:
  confab history delete bot.yaml -c holiday
  confab history delete bot.yaml --older-than 90d --dry-run)"});
  erase.syntax.text("--older-than", "AGE", erase.arguments.older_than, "Only turns older than this, as in 90d or 12h");
  erase.syntax.flag("--all", erase.arguments.all, "All of this bot's history");
  erase.syntax.flag("--dry-run", erase.arguments.dry_run, "Tell what would be erased, and erase nothing");
}

}  // namespace confab::cli
