#include "arguments/syntax.hpp"
#include "cases/commands.hpp"

namespace confab::cli {
namespace {

void add_test(Commands& commands) {
  auto [syntax, arguments] =
      commands.add("test", cases::run_test, "Run conversations with expectations",
                   R"(Each case gets an empty store, and no channel or schedule starts. Tools give canned results; only
those under `run_tools` run. A case with a recording needs no key and no network; one without asks
the models. Exits with 1 if one fails.

A file of cases:
  cases:
    parcel:
      tools:
        - {name: order, arguments: {id: 17}, result: Shipped on Monday.}
      turns:
        - say: Where is order 17?
          expect: {calls: order, contains: Monday}

Examples:
  confab test bot.yaml cases.yaml --record
  confab test bot.yaml cases.yaml parcel 'refund*'
  confab test bot.yaml cases.yaml --offline --junit report.xml)");
  syntax.bot_file(arguments.bot_file);
  syntax.text("CASES", " ", arguments.cases_file, "The YAML file with the cases", Syntax::Count::one);
  syntax.words("NAME", arguments.names, "The cases to run, with * for any text (default: all)", Syntax::Count::any);
  syntax.flag("--record", arguments.record, "Record each case that does not pass on a recording");
  syntax.flag("--live", arguments.live, "Ask the models, whatever is recorded");
  syntax.flag("--offline", arguments.offline, "Ask no model: a case without a recording fails");
  syntax.text("--junit", "FILE", arguments.junit_file, "Write a JUnit XML report");
}

void add_case(Commands& commands) {
  auto [syntax, arguments] = commands.add(
      "case", cases::run_case, "Turn a stored conversation into a case for `test`",
      R"(Adds the case to CASES, with the tools' results canned and the replies as its recording. Only tools
that stay within the case's store run, such as `remember`. The store lacks the answers to side calls
and embeddings, so those are asked for.

Examples:
  confab case bot.yaml cases.yaml -c holiday
  confab case bot.yaml cases.yaml --user ana -c default --last 3 --name late-parcel)");
  syntax.bot_file(arguments.bot_file);
  syntax.text("CASES", " ", arguments.cases_file, "The YAML file to add it to, or to create", Syntax::Count::one);
  syntax.address(arguments.address);
  syntax.id("--name", "NAME", arguments.name, "The case's name (default: the conversation's id)");
  syntax.count("--last", arguments.last_turns, 2000, "Take only the last N turns");
  syntax.flag("--offline", arguments.offline, "Ask no service, even if the case then gets no recording");
}

}  // namespace

void add_case_commands(Commands& commands) {
  add_test(commands);
  add_case(commands);
}

}  // namespace confab::cli
