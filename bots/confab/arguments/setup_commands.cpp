#include "arguments/syntax.hpp"
#include "commands/commands.hpp"
#include "commands/login.hpp"
#include "doctor/doctor.hpp"
#include "plugin_new/plugin_new.hpp"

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

void add_doctor(Commands& commands) {
  auto [syntax, arguments] =
      commands.add("doctor", run_doctor, "Try a bot's models, tool servers, channels and store",
                   R"(Sends each model up to three tiny requests, which cost what they cost. Runs no tool, and takes
or sends no message on a channel. Each failure says how to mend it; the exit code is then 1.

Example:
  confab doctor bot.yaml)");
  syntax.bot_file(arguments.bot_file);
  syntax.flag("--json", arguments.json, "Print a line of JSON for each finding");
}

void describe_login(Declared<LoginArguments> command) {
  command.syntax.bot_file(command.arguments.bot_file);
  command.syntax.text("SERVER", " ", command.arguments.server, "The server's `name` in the bot's file",
                      Syntax::Count::one);
  command.syntax.id("--user", "USER", command.arguments.user, "The person whose login it is (default: local)");
}

void add_logins(Commands& commands) {
  describe_login(
      commands.add("login", run_login, "Log a person in to an MCP server",
                   R"(Prints an address to open in a browser, and waits for the browser to come back. If that is on
another machine, paste the address at which it ends. A running bot uses the login at once.

Examples:
  confab login bot.yaml tickets
  confab login bot.yaml tickets --user telegram:123456)"));
  describe_login(commands.add("logout", run_logout, "Remove a person's login to an MCP server",
                              R"(Also asks the server to revoke it.

Example:
  confab logout bot.yaml tickets)"));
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

void add_schema(Commands& commands) {
  auto [syntax, arguments] = commands.add("schema", run_schema, "Print the JSON Schema of a bot's file, for editors",
                                          R"(With a file, it also covers the plugins that the file loads.

Examples:
  confab schema bot.yaml > confab.schema.json
  confab schema --markdown)");
  syntax.text("BOT.yaml", " ", arguments.bot_file, "A bot whose `load` to include");
  syntax.flag("--markdown", arguments.markdown, "Print a reference page instead");
}

void add_plugin_commands(Commands& commands) {
  Commands plugin = commands.add_group("plugin", "Start a C++ plugin", R"(Example:
  confab plugin new my_router)");
  auto [syntax, arguments] =
      plugin.add("new", run_plugin_new, "Write a plugin project",
                 R"(Creates the folder NAME, with a working plugin, a bot.yaml that loads it, and a test.
Never overwrites a file.

Example:
  confab plugin new my_router
  cd my_router && cmake -S . -B build && cmake --build build)");
  syntax.value(
      "NAME", " ", "The plugin's name, or a path that ends in it",
      [&folder = arguments.folder](const std::string& given) { folder = checked_plugin_folder(given); },
      Syntax::Count::one);
}

}  // namespace

void add_setup_commands(Commands& commands) {
  add_check(commands);
  add_doctor(commands);
  add_logins(commands);
  add_init(commands);
  add_schema(commands);
  add_plugin_commands(commands);
}

}  // namespace confab::cli
