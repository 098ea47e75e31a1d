#include "cases/commands.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <set>

#include "cases/report.hpp"
#include "cases/runner.hpp"
#include "cases/shared_file.hpp"
#include "config/source_text.hpp"
#include "console/output.hpp"
#include "console/printable.hpp"
#include "history/whole_file.hpp"
#include "program/signals.hpp"

namespace confab::cases {
namespace {

bool fits_name(const std::string& name, const std::string& wanted) {
  return name == wanted ||
         RE2::FullMatch(name, RE2(boost::algorithm::replace_all_copy(RE2::QuoteMeta(wanted), "\\*", ".*"), RE2::Quiet));
}

/// Throws `invalid_config` for a name that picks none, since such a run would pass.
std::vector<const Case*> pick_cases(const CaseFile& file, const std::vector<std::string>& wanted) {
  std::vector<std::string> names;
  std::vector<const Case*> picked;
  for (const Case& one : file.cases) {
    names.push_back(one.name);
    const auto picks = [&one](const std::string& name) { return fits_name(one.name, name); };
    if (wanted.empty() || std::ranges::any_of(wanted, picks)) picked.push_back(&one);
  }
  for (const std::string& name : wanted) {
    if (std::ranges::any_of(names, [&name](const std::string& other) { return fits_name(other, name); })) continue;
    throw Error(Errc::invalid_config,
                fmt::format("{}: no case is named {}; {}", file.path.string(), shown(name), suggestion(name, names)));
  }
  return picked;
}

/// Decides for each case whether its recording or the models answer, and keeps the recordings.
class TestRun {
 public:
  TestRun(Environment& environment, const TestArguments& arguments, Runner& runner)
      : environment_(environment), arguments_(arguments), runner_(runner) {}

  Task<CaseResult> run(const Case& script) {
    const std::filesystem::path file = recording_file(arguments_.cases_file, script.name);
    std::optional<Recording> recording;
    try {
      if (!arguments_.live) recording = read_recording(file);
    } catch (const Error& error) {
      if (!arguments_.record) co_return unplayable(script, "the recording is damaged", error.what());
    }
    if (recording) {
      Take take{script, std::move(*recording), true, arguments_.record};
      CaseResult result = co_await runner_.run(take);
      const bool is_final = !arguments_.record || result.failures.empty() || runner_.is_interrupted();
      conclude(take, result, is_final);
      if (is_final) co_return result;
    }
    Take take{.script = script, .may_ask = !arguments_.offline};
    CaseResult result = co_await runner_.run(take);
    conclude(take, result, true);
    co_return result;
  }

  /// What the real calls came to, if there were any.
  [[nodiscard]] std::string bill() const {
    if (asked_ == 0) return "No model was called.";
    return fmt::format("{} model call{}{}.{}", asked_, asked_ == 1 ? "" : "s",
                       cost_ > 0 ? fmt::format(", at a cost of {:.6f}", cost_) : "",
                       arguments_.record || arguments_.live ? "" : " With --record, later runs need none.");
  }
  [[nodiscard]] bool are_all_whole() const { return are_all_whole_; }

 private:
  static CaseResult unplayable(const Case& script, std::string what, std::string why) {
    return {
        .name = script.name,
        .position = script.position,
        .failures = {{script.position, std::move(what), {{"got", std::move(why)}, {"fix", "run again with --record"}}}},
        .broke_off = true,
        .source = "not run"};
  }

  /// A case that has run to its end is recorded even if it failed, so that an expectation can be mended for free.
  void conclude(const Take& take, CaseResult& result, bool is_final) {
    asked_ += take.asked;
    cost_ += take.cost;
    result.source = take.plays ? "recorded" : take.may_ask ? "live" : "no recording";
    if (!arguments_.record || !is_final) return;
    if (take.trouble) {
      are_all_whole_ = false;
      result.source += ", not recorded";
    } else if (write_recording(recording_file(arguments_.cases_file, take.script.name), take.script.name,
                               take.recording, environment_)) {
      result.source = take.plays ? "recording updated" : "live, now recorded";
    }
    const auto has_failed = [](const RecordedCall& call) { return call.is_used && call.error; };
    if (!take.trouble && std::ranges::any_of(take.recording.calls, has_failed))
      result.source += ", with a model call that failed";
  }

  Environment& environment_;
  const TestArguments& arguments_;
  Runner& runner_;
  int asked_ = 0;
  double cost_ = 0;
  bool are_all_whole_ = true;
};

/// They are only named: a case that was commented out may come back.
void mention_orphans(const CaseFile& file) {
  std::set<std::filesystem::path> known{recordings_folder(file.path) / "_services.json"};
  for (const Case& one : file.cases) known.insert(recording_file(file.path, one.name));
  std::error_code no_folder;
  for (const auto& entry : std::filesystem::directory_iterator(recordings_folder(file.path), no_folder)) {
    if (entry.path().extension() == ".json" && !known.contains(entry.path()))
      cli::complain(fmt::format("{} belongs to no case, and can be removed", entry.path().string()));
  }
}

}  // namespace

Task<int> run_test(cli::Program& program, TestArguments arguments) {
  if (arguments.offline && (arguments.record || arguments.live)) {
    cli::complain("--offline asks no model, but --record and --live must; leave one out");
    co_return cli::exit_usage;
  }
  Environment& environment = program.environment;
  const Config config = load_config(arguments.bot_file, program.registry, environment, ConfigUse::rehearsal);
  if (!is_regular_file(arguments.cases_file) && !is_fifo(arguments.cases_file)) {
    throw Error(Errc::invalid_config, fmt::format("{}: no such file; write one as `confab test --help` shows, or make "
                                                  "one from a conversation with `confab case`",
                                                  arguments.cases_file.string()));
  }
  const CaseFile file =
      parse_cases(read_config_file(arguments.cases_file), arguments.cases_file, model_names_in(config), environment);
  for (const std::string& notice : file.notices) write_err(printable(notice) + '\n');
  const std::vector<const Case*> picked = pick_cases(file, arguments.names);
  // A path that cannot be written is refused before any model is paid.
  std::optional<SharedFile> junit;
  if (arguments.junit_file) {
    require_other_than(*arguments.junit_file, {arguments.bot_file, arguments.cases_file});
    junit.emplace(environment, *arguments.junit_file);
  }

  const Judge judge(environment, program.registry, config, file);
  SideServices services(environment, config, file.path, arguments.live, arguments.record || arguments.live);
  Runner runner(environment, config, judge, services);
  const cli::StopOnSignal stop(environment, [&runner] { runner.interrupt(); });
  TestRun run(environment, arguments, runner);
  const Style style(Stream::out);
  std::vector<CaseResult> results;
  for (const Case* one : picked) {
    if (runner.is_interrupted()) break;
    results.push_back(co_await run.run(*one));
    if (arguments.record) services.write(results.size() == file.cases.size() && run.are_all_whole());
    write_out(describe_result(file.path, results.back(), style));
  }

  if (junit) junit->write(junit_xml(file.path, results));
  if (arguments.record) mention_orphans(file);
  const auto passed = static_cast<std::size_t>(
      std::ranges::count_if(results, [](const CaseResult& result) { return result.failures.empty(); }));
  const std::size_t left = picked.size() - results.size();
  write_out(fmt::format("{} passed, {} failed{}. {}\n", passed, results.size() - passed,
                        left > 0 ? fmt::format(", {} not run", left) : "", run.bill()));
  co_return passed == picked.size() ? cli::exit_done : cli::exit_failed;
}

}  // namespace confab::cases
