#include "arguments/syntax.hpp"
#include "chat/chat.hpp"
#include "commands/commands.hpp"

namespace confab::cli {
namespace {

void add_chat(Commands& commands) {
  auto [syntax, arguments] = commands.add("chat", run_chat, "Talk in the terminal",
                                          R"(/help lists the commands. Ctrl-C stops a reply, and Ctrl-D leaves.
With piped input, each line is a message or a command.

Examples:
  confab chat bot.yaml
  confab chat bot.yaml -c holiday
  printf 'My name is Ana.\nWho am I?\n' | confab chat bot.yaml)");
  syntax.bot_file(arguments.bot_file);
  syntax.address(arguments.address);
  syntax.save_folder(arguments.save_folder);
}

void add_ask(Commands& commands) {
  auto [syntax, arguments] =
      commands.add("ask", run_ask, "Send one message and print the reply",
                   R"(A terminal gets the reply as it is written; a pipe gets only the final text.

Examples:
  confab ask bot.yaml What is the capital of Peru?
  confab ask bot.yaml --file lease.pdf "When does it end?"
  git diff | confab ask bot.yaml -c review -
  confab ask bot.yaml --json --id order-17 "Where is my parcel?"
  confab ask bot.yaml --schema ticket.json - < mail.txt | jq .priority
  confab ask bot.yaml -- -O2 or -O3?)");
  syntax.bot_file(arguments.bot_file);
  syntax.words("TEXT", arguments.words, "The message, or - to read it from stdin", Syntax::Count::any);
  syntax.value(
      "-f,--file", "PATH", "Send a document, image or recording; may be repeated",
      [&files = arguments.files](const std::string& path) { files.emplace_back(path); }, Syntax::Count::any);
  syntax.text("--schema", "FILE", arguments.schema_file, "Reply with JSON that fits this JSON Schema");
  syntax.save_folder(arguments.save_folder);
  syntax.address(arguments.address);
  syntax.id("--id", "MSG", arguments.id, "Answer once: the same id gets the same outcome again");
  syntax.flag("--json", arguments.json, "Write outcome lines instead of text");
}

void add_batch(Commands& commands) {
  auto [syntax, arguments] =
      commands.add("batch", run_batch, "Answer the JSON lines of stdin",
                   R"(Each line is {"conversation", "text", "id"?, "user"?, "metadata"?, "files"?}, and gets an outcome
line when its turn ends. Conversations run side by side, each in order. A bad line fails alone.
Each of "files" is {"name", "data"} with base64, or a path within --files-in.
A line's own "schema", a JSON Schema, takes the place of --schema.

Examples:
  echo '{"conversation": "c1", "text": "Hello"}' | confab batch bot.yaml
  confab batch bot.yaml --jobs 8 < questions.jsonl > answers.jsonl)");
  syntax.bot_file(arguments.bot_file);
  syntax.count("-j,--jobs", arguments.jobs, 10'000, "The most conversations at once (default: 64)");
  syntax.text("--schema", "FILE", arguments.schema_file, "Reply with JSON that fits this JSON Schema");
  syntax.text("--files-in", "FOLDER", arguments.files_folder, "Let lines name the files in this folder");
}

void add_resume(Commands& commands) {
  auto [syntax, arguments] = commands.add("resume", run_resume, "Finish every turn that a crash left open",
                                          R"(Writes an outcome line for each, and nothing if there is none.

Example:
  confab resume bot.yaml)");
  syntax.bot_file(arguments.bot_file);
}

void add_decision(Commands& commands, const std::string& name, bool approves, const std::string& summary) {
  auto [syntax, arguments] = commands.add(name, run_decision, summary,
                                          R"(The turn then goes on, and its reply is printed.

Examples:
  confab approve bot.yaml
  confab deny bot.yaml -c holiday --user ana --json)");
  arguments.approves = approves;
  syntax.bot_file(arguments.bot_file);
  syntax.text("KEY", " ", arguments.key, "One call's key, or its beginning (default: all that wait)");
  syntax.address(arguments.address);
  syntax.save_folder(arguments.save_folder);
  syntax.id("--as", "USER", arguments.decider, "Who decides (default: local)");
  syntax.flag("--json", arguments.json, "Write an outcome line instead of text");
}

void add_decisions(Commands& commands) {
  add_decision(commands, "approve", true, "Run the tool calls that await approval");
  add_decision(commands, "deny", false, "Refuse the tool calls that await approval");
}

}  // namespace

void add_turn_commands(Commands& commands) {
  add_chat(commands);
  add_ask(commands);
  add_batch(commands);
  add_resume(commands);
  add_decisions(commands);
}

}  // namespace confab::cli
