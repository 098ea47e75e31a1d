#include "replay/replay_command.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab_stores/stores.hpp>

#include "base/time.hpp"
#include "bot/replay/replay.hpp"
#include "console/output.hpp"
#include "history/progress_line.hpp"
#include "history/whole_file.hpp"
#include "history/wording.hpp"
#include "replay/findings.hpp"
#include "replay/live_models.hpp"
#include "replay/unthreaded_environment.hpp"

namespace confab::cli {
namespace {

replay::Plan plan_from(Program& program, const ReplayArguments& arguments) {
  const auto load = [&program](const std::filesystem::path& file) {
    return load_config(file, program.registry, program.environment, ConfigUse::rehearsal);
  };
  replay::Plan plan{.before = load(arguments.bot_file),
                    .after = load(arguments.other_file),
                    .selection = {arguments.user, arguments.conversation},
                    .summary_tokens = arguments.summary_tokens,
                    .samples = arguments.live.value_or(0),
                    .make_scratch = make_scratch_store};
  const Time now = program.environment.clock().now();
  if (arguments.since) plan.selection.since = moment_in("--since", *arguments.since, now);
  if (arguments.until) plan.selection.until = moment_in("--until", *arguments.until, now);
  return plan;
}

Task<replay::Report> replay_history(Program& program, const ReplayArguments& arguments, replay::Plan plan) {
  ProgressLine progress(program.environment.clock());
  std::string what;
  plan.on_progress = [&](std::uint64_t done, std::uint64_t total) {
    if (total == 0) return progress.update("conversations found", done);
    if (what.empty()) what = fmt::format("of {} replayed", counted(total, "turn"));
    progress.update(what, done);
  };
  const Config stored = load_config(arguments.bot_file, program.registry, program.environment, ConfigUse::history);
  replay::Report report;
  UnthreadedEnvironment unthreaded(program.environment);
  co_await with_store(unthreaded, stored, Access::read,
                      [&](Store& store) -> Task<> { report = co_await replay::run(program.environment, store, plan); });
  if (report.turns == 0 && (arguments.user || arguments.conversation || arguments.since || arguments.until))
    throw Error(Errc::not_found, "no turn is selected; `confab history list` shows what there is");
  co_return report;
}

/// Returns the exit code.
Task<int> ask_live_models(LiveModels& models, ReplayFindings& findings) {
  const auto ask = [&]() -> Task<> { findings.live = co_await models.ask(findings.report.samples); };
  const std::optional<Error> failure = co_await attempt(ask());
  co_await models.close();
  if (failure) throw Error(*failure);
  if (!findings.live) {
    complain("no model was asked; answer y, or give --yes");
    co_return exit_failed;
  }
  const auto has_failed = [](const replay::Answer& one) { return one.fault.starts_with("The call failed"); };
  const std::vector<replay::Answer>& answers = findings.live->answers;
  co_return !answers.empty() && std::ranges::all_of(answers, has_failed) ? exit_failed : exit_done;
}

}  // namespace

Time moment_in(const std::string& option, const std::string& given, Time now) {
  if (const std::optional<Duration> age = parse_duration(given)) return now - *age;
  if (const std::optional<Time> time = parse_time(given)) return *time;
  throw Error(Errc::invalid_input,
              fmt::format("{} must be an age, as in 30d, or a date, as in 2026-03-01, not `{}`", option, given));
}

Task<int> run_replay(Program& program, ReplayArguments arguments) {
  if (!arguments.live && (arguments.judge || arguments.max_cost || arguments.max_tokens)) {
    complain("--judge, --max-cost and --max-tokens are for asking models; add --live N");
    co_return exit_usage;
  }
  replay::Plan plan = plan_from(program, arguments);
  // What can go wrong with these should do so before the long part, and before anything is paid for.
  std::optional<LiveModels> models;
  if (arguments.live) models.emplace(program, arguments);
  const std::filesystem::path page = arguments.page.value_or(arguments.live ? "replay.html" : "");
  require_other_than(page, {arguments.bot_file, arguments.other_file});
  if (!page.empty()) const WholeFile trial(program.environment, page);

  ReplayFindings findings{.before = arguments.bot_file.string(),
                          .after = arguments.other_file.string(),
                          .judge = arguments.judge.value_or("")};
  findings.report = co_await replay_history(program, arguments, std::move(plan));
  int code = exit_done;
  if (models) code = co_await ask_live_models(*models, findings);
  if (!page.empty() && findings.report.turns > 0 && (!models || findings.live)) {
    WholeFile file(program.environment, page);
    file.add(replay_as_page(findings));
    file.publish();
    findings.page = page.string();
  }
  write_out(arguments.json ? replay_as_json(findings) : replay_as_text(findings));
  co_return code;
}

}  // namespace confab::cli
