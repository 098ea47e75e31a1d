#include <charconv>
#include <cmath>

#include "arguments/syntax.hpp"
#include "commands/commands.hpp"
#include "replay/replay_command.hpp"

namespace confab::cli {
namespace {

void add_explain(Commands& commands) {
  auto [syntax, arguments] =
      commands.add("explain", run_explain, "Tell why a turn went as it did",
                   R"(Shows the model and why it ran, what each plugin changed, how the window was filled, where the
cached prefix broke, retries, tokens and cost. Needs no API key.

Examples:
  confab explain bot.yaml
  confab explain bot.yaml -c holiday --turn 12 --json)");
  syntax.bot_file(arguments.bot_file);
  syntax.address(arguments.address);
  syntax.count("--turn", arguments.turn, 1'000'000'000'000, "The turn's number (default: the last)");
  syntax.flag("--json", arguments.json, "Write one JSON object");
}

void add_usage(Commands& commands) {
  auto [syntax, arguments] =
      commands.add("usage", run_usage, "Sum tokens and cost by day, user and model",
                   R"(Reads the whole history, summaries and other side calls included. Needs no API key.

Examples:
  confab usage bot.yaml
  confab usage bot.yaml --user ana --json)");
  syntax.bot_file(arguments.bot_file);
  syntax.id("--user", "USER", arguments.user, "Only this person's");
  syntax.flag("--json", arguments.json, "Write JSON lines");
}

void add_tokens(Commands& commands) {
  auto [syntax, arguments] =
      commands.add("tokens", run_tokens, "Count the tokens in a text",
                   R"(The count is exact if the model's `tokenizer` is o200k_base or cl100k_base. Needs no API key.

Examples:
  confab tokens bot.yaml How many tokens is this?
  confab tokens bot.yaml --model smart --json - < report.txt)");
  syntax.bot_file(arguments.bot_file);
  syntax.words("TEXT", arguments.words, "The text, or - to read it from stdin");
  syntax.text("--model", "NAME", arguments.model, "The entry under `models` (default: the bot's model)");
  syntax.flag("--json", arguments.json, "Write a JSON line");
}

double amount_in(const std::string& given) {
  double amount = 0;
  const char* end = given.data() + given.size();
  if (std::from_chars(given.data(), end, amount).ptr == end && std::isfinite(amount) && amount > 0) return amount;
  throw Error(Errc::invalid_input, "--max-cost must be a number above 0, as in 0.50, not `" + given + '`');
}

void add_replay(Commands& commands) {
  auto [syntax, arguments] = commands.add(
      "replay", run_replay, "Tell what another file would have cost",
      R"(Runs the stored conversations through both files, with the recorded replies and tool results. It calls no
model and no tool, needs no API key and writes nothing to the store. --live also asks real models.

Examples:
  confab replay bot.yaml --with routed.yaml --since 30d
  confab replay bot.yaml --with routed.yaml --live 20 --judge smart --max-cost 0.50)");
  const auto moment = [&command = syntax](const std::string& name, std::optional<std::string>& target,
                                          const char* help) {
    command.value(name, "AGE", help, [name, &target](const std::string& given) {
      moment_in(name, given, Time());
      target = given;
    });
  };
  syntax.bot_file(arguments.bot_file);
  syntax.text("--with", "OTHER", arguments.other_file, "The changed YAML file", Syntax::Count::one);
  syntax.id("--user", "USER", arguments.user, "Only this person's conversations");
  syntax.id("-c,--conversation", "ID", arguments.conversation, "Only the conversations with this id");
  moment("--since", arguments.since, "Only turns since then, as in 30d or 2026-03-01");
  moment("--until", arguments.until, "Only turns before then");
  syntax.count("--summary-tokens", arguments.summary_tokens, 100'000, "The size to assume for a new summary");
  syntax.flag("--json", arguments.json, "Write one JSON object");
  syntax.text("--page", "FILE", arguments.page, "Write an HTML page (default with --live: replay.html)");
  syntax.count("--live", arguments.live, 1000, "Also ask the changed file's models about this many turns");
  syntax.text("--judge", "MODEL", arguments.judge, "A model of either file that compares the replies");
  syntax.value("--max-cost", "AMOUNT", "The cap on what --live spends (default: its worst case)",
               [&target = arguments.max_cost](const std::string& given) { target = amount_in(given); });
  syntax.count("--max-tokens", arguments.max_tokens, 1'000'000'000'000, "Likewise, for models without a price");
  syntax.flag("-y,--yes", arguments.yes, "Do not ask before spending");
}

}  // namespace

void add_report_commands(Commands& commands) {
  add_explain(commands);
  add_usage(commands);
  add_replay(commands);
  add_tokens(commands);
}

}  // namespace confab::cli
