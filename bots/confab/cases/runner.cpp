#include "cases/runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab_stores/stores.hpp>
#include <cstdlib>
#include <ctime>
#include <nlohmann/json.hpp>
#include <set>

#include "base/given_files.hpp"
#include "base/scope_exit.hpp"
#include "base/strings.hpp"
#include "cases/case_environment.hpp"
#include "cases/expectations.hpp"

namespace confab::cases {
namespace {

using Bill = std::map<SpendingKey, Spending>;

bool settles_calls(const Step& step) {
  const std::string command = step.text.substr(0, step.text.find_first_of(" \n"));
  return command == "/approve" || command == "/deny";
}

/// A slip in a name would make a result go unused, or `never_calls` pass for ever.
std::vector<Failure> misnamed_tools(const Case& script, const std::vector<std::string>& known) {
  std::vector<Named> names = script.run_tools;
  const auto add = [&names](const std::vector<CannedResult>& results) {
    for (const CannedResult& canned : results) names.push_back(canned.call.tool);
  };
  add(script.shared_results);
  add(script.own_results);
  for (const Step& step : script.steps) {
    add(step.results);
    for (const char* key : {"calls", "never_calls"}) {
      for (const Options& entry : step.expect.list(key)) names.push_back(call_pattern_in(entry).tool);
    }
  }
  std::vector<Failure> failures;
  for (const auto& [name, position] : names) {
    if (std::ranges::count(known, name) == 0)
      failures.push_back({position, fmt::format("the bot has no tool {}; {}", shown(name), suggestion(name, known))});
  }
  return failures;
}

/// A call that the bot turned away, as for arguments that do not fit, has met no stand-in that could refuse it.
std::optional<Failure> unforeseen_call(const Case& script, const Step& step, const std::vector<ToolCall>& calls) {
  std::vector<CallPattern> foreseen;
  for (const Options& entry : step.expect.list("calls")) foreseen.push_back(call_pattern_in(entry));
  for (const Named& tool : script.run_tools) foreseen.push_back({tool});
  for (const auto* list : {&step.results, &script.own_results, &script.shared_results}) {
    for (const CannedResult& canned : *list) foreseen.push_back(canned.call);
  }
  for (const ToolCall& call : calls) {
    if (std::ranges::any_of(foreseen, [&call](const CallPattern& one) { return one.matches(call); })) continue;
    return Failure{step.position,
                   fmt::format("a call of {} has no canned result, and the bot turned it away", call.name),
                   {{"call", describe_call(call.name, call.arguments)},
                    {"fix", "if the model is meant to try it, list it under `calls` in this turn's `expect`"}}};
  }
  return std::nullopt;
}

void note_cost(Observed& observed, const Bill& before, const Bill& after) {
  const auto cost_of = [](const Spending& sum) { return sum.cost.value_or(0) + sum.estimate.cost.value_or(0); };
  double cost = 0;
  for (const auto& [key, sum] : after) {
    const Spending earlier = before.contains(key) ? before.at(key) : Spending();
    cost += cost_of(sum) - cost_of(earlier);
    if (sum.calls > earlier.calls && !sum.cost && !sum.estimate.cost) observed.unpriced = key.model;
  }
  if (observed.unpriced.empty()) observed.cost = cost;
}

}  // namespace

class Runner::Run {
 public:
  Run(Runner& runner, Take& take)
      : runner_(runner), config_(runner.config_), take_(take), world_(runner.environment_, runner.services_, take) {
    stand_in_for_models(stand_ins_, take, config_, runner.environment_, false);
    stand_in_for_tools(stand_ins_, take, config_, runner.environment_);
    rehearsal_ = std::make_unique<Rehearsal>(world_, config_, stand_ins_);
  }

  Task<CaseResult> to_its_end() {
    if (const std::optional<Error> error = co_await attempt(take_steps())) {
      take_.stop({take_.step != nullptr ? take_.step->position : take_.script.position,
                  "the case cannot go on",
                  {{"got", error->what()}}});
    }
    if (is_open_ && take_.found_tools && !take_.found_tools->empty() && !take_.broke_off) check_names();
    const std::optional<Failure> trouble = take_.trouble;
    is_open_ = false;
    co_await attempt(bot().close());
    take_.trouble = trouble;

    if (trouble && !trouble->what.empty()) result_.failures.push_back(*trouble);
    result_.name = take_.script.name;
    result_.position = take_.script.position;
    result_.broke_off = trouble && take_.broke_off;
    result_.transcript = world_.redact_content(std::move(result_.transcript));
    for (Failure& failure : result_.failures) {
      failure.what = world_.redact_content(std::move(failure.what));
      for (auto& [label, text] : failure.details) text = world_.redact_content(std::move(text));
    }
    co_return std::move(result_);
  }

  void interrupt() {
    take_.stop({take_.script.position, "the run was interrupted"});
    if (is_open_) bot().cancel_all();
  }

 private:
  BotService& bot() { return rehearsal_->bot(); }

  Task<> take_steps() {
    if (!take_.found_tools) check_names();
    if (!result_.failures.empty()) co_return take_.stop({}, false);
    co_await open();
    const std::vector<Step>& steps = take_.script.steps;
    for (auto step = steps.begin(); step != steps.end() && !take_.trouble; ++step) {
      take_.step = &*step;
      world_.begin(*step);
      if (step->restarts) co_await restart();
      if (!step->speaks()) continue;
      const auto next = std::find_if(step + 1, steps.end(), std::mem_fn(&Step::speaks));
      co_await take_step(*step, next != steps.end() && settles_calls(*next));
    }
  }

  Task<> open() {
    bot().open(*store_);
    is_open_ = true;
    if (!take_.plays) co_await try_tool_servers();
    co_await index();
  }

  void check_names() {
    std::set<std::string> known(builtin_tools.begin(), builtin_tools.end());
    for (const auto& [name, source] : bot().tools()) known.insert(name);
    if (take_.found_tools) known.insert(take_.found_tools->begin(), take_.found_tools->end());
    std::ranges::move(misnamed_tools(take_.script, {known.begin(), known.end()}), std::back_inserter(result_.failures));
  }

  /// A bot goes on without a server that is down, and the case would then test it without those tools.
  Task<> try_tool_servers() {
    for (const PluginConfig& entry : config_.tools) {
      if (entry.type->name != "mcp") continue;
      const std::string subject = "tool server " + entry.options.text("name");
      take_.require_reachable("the " + subject, config_, entry.options);
      for (const Checkup& checkup : bot().checkups()) {
        if (checkup.subject != subject) continue;
        const auto try_out = [&checkup]() -> Task<> { co_await checkup.run(); };
        if (const std::optional<Error> error = co_await attempt(try_out()))
          take_.give_up(fmt::format("the {} does not list its tools", subject), {{"got", error->what()}});
      }
    }
  }

  /// What a turn recalls must not depend on how far the background has got.
  Task<> index() {
    try {
      co_await bot().index_all([](auto&&...) {});
    } catch (const Error& error) {
      if (error.refusal() != Refusal::budget) throw;
    }
  }

  Task<> restart() {
    result_.transcript += "(restart)\n";
    is_open_ = false;
    co_await bot().close();
    rehearsal_ = std::make_unique<Rehearsal>(world_, config_, stand_ins_);
    co_await open();
  }

  Task<> take_step(const Step& step, bool may_wait) {
    const bool counts_cost = step.expect.has("max_cost");
    const Scope everyone{.bot = config_.name};
    const Bill before = counts_cost ? co_await bot().door(this_program).spending(everyone) : Bill();
    take_.calls.clear();
    Observed observed = co_await say(step);
    co_await bot().settle();
    if (config_.embeddings && !take_.trouble) co_await index();
    observed.calls = take_.calls;
    note_down(step, observed);
    if (take_.trouble) co_return;
    if (counts_cost) note_cost(observed, before, co_await bot().door(this_program).spending(everyone));

    if (std::optional<Failure> failure = check_ending(step, observed, may_wait))
      co_return take_.stop(with_message(step, std::move(*failure)), observed.error.has_value());
    std::vector<Failure> failures = check_expectations(step, observed);
    if (observed.status != Status::awaiting_approval) {
      if (std::optional<Failure> failure = unforeseen_call(take_.script, step, observed.calls))
        failures.push_back(std::move(*failure));
    }
    for (const Options& question : step.expect.list("judge")) {
      std::optional<Failure> failure = co_await runner_.judge_.ask(take_, question, dialogue_, observed.text);
      if (take_.trouble) break;
      ++result_.verdicts;
      if (failure) failures.push_back(std::move(*failure));
    }
    for (Failure& failure : failures) result_.failures.push_back(with_message(step, std::move(failure)));
  }

  [[nodiscard]] Failure with_message(const Step& step, Failure failure) const {
    failure.turn = step.number;
    failure.details.insert(failure.details.begin(),
                           {"said", abbreviated(trimmed(world_.redact_content(step.text)), 200)});
    return failure;
  }

  Task<Observed> say(const Step& step) {
    const Door door = bot().door(this_program);
    const std::string& owner = step.user.empty() ? take_.script.user : step.user;
    std::string& usual = conversations_.try_emplace(owner, Address().conversation).first->second;
    Prompt prompt{.to = {owner, step.conversation.empty() ? usual : step.conversation},
                  .author = step.author,
                  .metadata = step.metadata};
    CommandReply asked;
    if (step.is_command()) {
      CommandLine line{prompt.to, co_await with_call_key(door, prompt.to, step), step.author, true};
      const auto run = [&]() -> Task<> { asked = co_await door.run_command(std::move(line)); };
      if (const std::optional<Error> error = co_await attempt(run()))
        co_return Observed{error->what(), Status::failed, error->code()};
      if (asked.switch_to) usual = *asked.switch_to;
      std::ranges::move(asked.attach, std::back_inserter(attached_));
    } else {
      for (Attachment& file : read_local_files(world_.files(), step.files)) asked.send.emplace_back(std::move(file));
      if (!is_blank(step.text)) asked.send.emplace_back(Text{step.text.substr(step.text.starts_with('/') ? 1 : 0)});
    }
    if (!asked.send.empty()) prompt.parts = std::exchange(attached_, {});
    const std::string shown_text = asked.text;
    const std::optional<Outcome> outcome = co_await door.follow_up(std::move(asked), std::move(prompt));
    if (!outcome) co_return Observed{shown_text};
    Observed observed{.text = outcome->text, .status = outcome->status, .model = outcome->model};
    if (const std::optional<Error>& error = outcome->error) {
      observed.text = error->what();
      observed.error = error->code();
    }
    for (const AwaitedCall& awaited : outcome->awaiting)
      observed.text += (observed.text.empty() ? "" : "\n") + describe_call(awaited.call.name, awaited.call.arguments);
    co_return observed;
  }

  /// A case cannot know a call's key, so `/approve` and `/deny` take a tool's name in its place.
  static Task<std::string> with_call_key(const Door& door, const Address& address, const Step& step) {
    const std::size_t space = step.text.find(' ');
    if (!settles_calls(step) || space == std::string::npos) co_return step.text;
    const Outcome parked = (co_await door.parked(address)).value_or(Outcome());
    for (const AwaitedCall& awaited : parked.awaiting) {
      if (awaited.call.name == trimmed(step.text.substr(space))) co_return step.text.substr(0, space + 1) + awaited.key;
    }
    co_return step.text;
  }

  void note_down(const Step& step, const Observed& observed) {
    const auto add = [this](const char* who, const std::string& text) {
      dialogue_.push_back({{who, text}});
      result_.transcript += fmt::format("{}: {}\n", who, text);
    };
    add("user", step.text);
    for (const ToolCall& call : observed.calls) add("bot calls", describe_call(call.name, call.arguments));
    // Tools run side by side, and the judge must be asked the same whichever ends first.
    std::ranges::sort(take_.results);
    for (const std::string& result : std::exchange(take_.results, {})) add("tool result", result);
    if (!take_.trouble) add(observed.error ? "error" : "bot", observed.text);
  }

  Runner& runner_;
  const Config& config_;
  Take& take_;
  CaseEnvironment world_;
  StandIns stand_ins_;
  std::unique_ptr<Store> store_ = make_memory_store();
  std::unique_ptr<Rehearsal> rehearsal_;
  bool is_open_ = false;
  /// Where each user is, after such commands as `/new`.
  std::map<std::string, std::string> conversations_;
  std::vector<Part> attached_;
  Json dialogue_ = Json::array();
  CaseResult result_;
};

Runner::Runner(Environment& environment, const Config& config, const Judge& judge, SideServices& services)
    : environment_(environment), config_(config), judge_(judge), services_(services) {
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread is at work yet.
  ::setenv("TZ", "UTC0", 1);
  ::tzset();
  // NOLINTEND(concurrency-mt-unsafe)
}

Task<CaseResult> Runner::run(Take& take) {
  const Time start = environment_.clock().now();
  Run run(*this, take);
  running_ = &run;
  const ScopeExit end([this] { running_ = nullptr; });
  CaseResult result = co_await run.to_its_end();
  result.took = environment_.clock().now() - start;
  co_return result;
}

void Runner::interrupt() {
  is_interrupted_ = true;
  if (running_ != nullptr) running_->interrupt();
}

}  // namespace confab::cases
