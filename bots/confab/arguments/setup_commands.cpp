#include "arguments/syntax.hpp"
#include "commands/check.hpp"
#include "commands/init.hpp"

namespace confab::cli {
namespace {

void add_check(Commands& commands) {
  auto [syntax, arguments] =
      commands.add("check", run_check, "Validate a bot and describe it",
                   R"(Reports every fault in the file at once. Calls no model and creates nothing.

Example:
  confab check bot.yaml)");
  syntax.bot_file(arguments.bot_file);
}

void add_init(Commands& commands) {
  auto [syntax, arguments] =
      commands.add("init", run_init, "Write a first bot",
                   R"(Uses OpenAI if OPENAI_API_KEY is set, else Anthropic if ANTHROPIC_API_KEY is, else OpenRouter
if OPENROUTER_API_KEY is, else a running Ollama (see OLLAMA_HOST), else llama.cpp on this
computer. Never overwrites a file.

Examples:
  confab init
  confab init support.yaml)");
  syntax.text("FILE", " ", arguments.file, "The file to create (default: bot.yaml)");
  syntax.flag("--dry-run", arguments.dry_run, "Only print the choice");
}

}  // namespace

void add_setup_commands(Commands& commands) {
  add_check(commands);
  add_init(commands);
}

}  // namespace confab::cli
