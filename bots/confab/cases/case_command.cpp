#include "cases/commands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cases/report.hpp"
#include "cases/runner.hpp"
#include "cases/shared_file.hpp"
#include "cases/stored_case.hpp"
#include "cases/yaml_writer.hpp"
#include "config/source_text.hpp"
#include "console/output.hpp"
#include "console/printable.hpp"
#include "program/signals.hpp"

namespace confab::cases {
namespace {

Task<StoredCase> read_from_store(cli::Program& program, const CaseArguments& arguments, const Config& bot) {
  Config config = load_config(arguments.bot_file, program.registry, program.environment, ConfigUse::history);
  config.models = bot.models;
  StoredCase stored;
  co_await cli::with_store(program.environment, config, Access::read, [&](Store& store) -> Task<> {
    const History history(program.environment, config, store, this_program);
    stored = co_await read_stored_case(history, history.scope_of(arguments.address), arguments.last_turns,
                                       "./" + arguments.cases_file.stem().string() + ".files");
  });
  co_return stored;
}

/// Lists them under `run_tools` in place of their results, since later turns may need what they keep.
void let_harmless_tools_run(Json& content, Environment& environment, const Config& config) {
  std::set<std::string> harmless(builtin_tools.begin(), builtin_tools.end());
  const Rehearsal unopened(environment, config, {});
  for (const auto& [name, source] : unopened.bot().tools()) {
    if (is_harmless(source)) {
      harmless.insert(name);
    } else {
      harmless.erase(name);
    }
  }
  Json turns = std::move(content["turns"]);
  content.erase("turns");
  std::set<std::string> called;
  for (Json& turn : turns) {
    if (!turn.contains("tools")) continue;
    for (const Json& entry : turn["tools"]) {
      if (const std::string name = entry["name"]; harmless.contains(name)) called.insert(name);
    }
    std::erase_if(turn["tools"].get_ref<Json::array_t&>(),
                  [&called](const Json& entry) { return called.contains(entry["name"]); });
    if (turn["tools"].empty()) turn.erase("tools");
  }
  if (!called.empty()) content["run_tools"] = called;
  content["turns"] = std::move(turns);
}

}  // namespace

Task<int> run_case(cli::Program& program, CaseArguments arguments) {
  Environment& environment = program.environment;
  const std::filesystem::path& path = arguments.cases_file;
  const std::string name = arguments.name.value_or(arguments.address.conversation);
  const Config config = load_config(arguments.bot_file, program.registry, environment, ConfigUse::rehearsal);
  StoredCase stored = co_await read_from_store(program, arguments, config);
  let_harmless_tools_run(stored.content, environment, config);
  redact_all(stored.content, environment);
  const std::string yaml = with_case_added(exists(path) ? read_config_file(path) : "", path, name, stored.content);

  SharedFile draft(environment, path);
  for (const auto& [relative, bytes] : stored.files) {
    const std::filesystem::path file = path.parent_path() / relative;
    create_directories(file.parent_path());
    SharedFile(environment, file).write(bytes);
  }
  const CaseFile file = parse_cases(yaml, path, model_names_in(config), environment);
  const Judge judge(environment, program.registry, config, file);
  SideServices services(environment, config, path, false, false);
  draft.write(yaml);
  for (const std::string& what : stored.left_out) cli::complain("left out: " + what);

  Runner runner(environment, config, judge, services);
  const cli::StopOnSignal stop(environment, [&runner] { runner.interrupt(); });
  Take take{.script = *std::ranges::find(file.cases, name, &Case::name),
            .may_ask = !arguments.offline,
            .stored_replies = std::move(stored.replies)};
  CaseResult result = co_await runner.run(take);
  // Replies that do not fit today's bot, such as another model's, must not pass for its own.
  const bool is_recorded = result.failures.empty();
  if (is_recorded) {
    write_recording(recording_file(path, name), name, take.recording, environment);
    services.write(false);
  }
  result.source = take.asked > 0 ? fmt::format("stored replies, and {} side calls", take.asked) : "stored replies";
  write_out(describe_result(path, result, Style(Stream::out)));
  write_out(printable(fmt::format(
      "Added the case at {}:{}, {}.\n", path.string(), result.position.line,
      is_recorded ? "with its recording" : "but with no recording; mend it, and run `confab test` with --record")));
  cli::complain(
      "the case is a copy of what was said, which erasing the conversation does not reach; read it before "
      "you commit it");
  co_return is_recorded ? cli::exit_done : cli::exit_failed;
}

}  // namespace confab::cases
