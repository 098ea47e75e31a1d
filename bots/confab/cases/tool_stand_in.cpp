#include "cases/take.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <set>

#include "cases/expectations.hpp"
#include "config/value.hpp"

namespace confab::cases {
namespace {

bool is_same_tool(const Tool& a, const Tool& b) {
  return std::tie(a.spec.name, a.spec.description, a.spec.parameters, a.approve, a.idempotent) ==
         std::tie(b.spec.name, b.spec.description, b.spec.parameters, b.approve, b.idempotent);
}

/// Gives canned results, runs what may run, and keeps the lists and results that come from outside.
class ToolStandIn {
 public:
  ToolStandIn(Take& take, const Config& config, Environment& environment)
      : take_(take), config_(config), environment_(environment) {}

  /// Calls end in the order in which they began, however long each takes: a summary or a search shows that order.
  Task<std::string> answer(ToolContext& context, const std::string& source, const Tool& real) {
    Gate::Ticket place(order_);
    std::string result;
    const auto get = [&]() -> Task<> { result = co_await result_for(context, source, real); };
    const std::optional<Error> error = co_await attempt(get());
    co_await place.wait();
    if (error) throw Error(*error);
    co_return result;
  }

  /// Only here are a tool's files to be seen, and the words for one that timed out.
  Task<> finish_run(AfterTool& context) {
    take_.results.push_back(fmt::format("{}: {}", context.call().name, context.result().text));
    const auto running = running_.extract(context.call_key());
    if (running.empty()) co_return;
    RecordedRun& run = take_.recording.runs[running.mapped()];
    run.files = context.files();
    if (!std::exchange(run.is_used, true)) run.result = context.result().text;
  }

  void count_finders_anew() { finders_.clear(); }

  /// What a finder's lists are recorded under. It has the options that shape them, and none that name a place.
  std::string name_finder(const std::string& source) {
    if (!take_.found_tools) take_.found_tools.emplace();
    std::string name = fmt::format("{} {}", source, ++finders_[source]);
    for (const PluginConfig& entry : config_.tools) {
      for (const char* key : {"name", "only", "approve", "preapproved", "idempotent"}) {
        const std::shared_ptr<const Value> value = Value::of(entry.options).child(key);
        if (entry.type->name != source || !value || value->origin != Value::Origin::written) continue;
        name += fmt::format(" {}={}", key, value->identity);
        for (const auto& item : value->children) name += item.second->identity + ',';
      }
    }
    return name;
  }

  Task<std::optional<std::vector<Tool>>> find(std::string source, std::string finder, ToolFinder real) {
    std::optional<std::vector<Tool>> tools;
    if (take_.plays && is_outside(source)) {
      tools = recorded_list(finder);
    } else {
      tools = co_await real();
      if (is_outside(source)) keep_list(finder, tools);
    }
    if (tools && take_.found_tools) {
      for (const Tool& tool : *tools) take_.found_tools->push_back(tool.spec.name);
    }
    co_return tools;
  }

  Task<std::vector<Tool>> find_for_turn(std::string source, std::string finder, TurnToolFinder real,
                                        TurnContext& context) {
    const auto ask = [&]() -> Task<std::optional<std::vector<Tool>>> { co_return co_await real(context); };
    co_return (co_await find(std::move(source), std::move(finder), ask)).value_or(std::vector<Tool>());
  }

 private:
  Task<std::string> result_for(ToolContext& context, const std::string& source, const Tool& real) {
    take_.throw_if_stopped();
    const ToolCall& call = context.call();
    if (const CannedResult* canned = canned_for(call)) {
      if (canned->is_error) throw Error(Errc::plugin_failed, canned->text);
      co_return canned->text;
    }
    if (std::ranges::count(take_.script.run_tools, call.name, &Named::name) == 0) refuse(call);
    // Making a case must not do again what the conversation did, whatever the file allows its tests.
    if (take_.stored_replies && !is_harmless(source)) {
      take_.give_up("the conversation shows no result for a call, and `confab case` runs no such tool",
                    {{"call", describe_call(call.name, call.arguments)}}, false);
    }
    // A plugin's tool may keep state that later turns need, so no recording can stand in for it.
    if (!is_outside(source)) co_return co_await real.run(context);
    if (take_.plays) co_return play(context);
    co_return co_await run(context, source, real);
  }

  [[nodiscard]] bool is_outside(const std::string& source) const {
    return std::ranges::any_of(config_.tools, [&](const PluginConfig& entry) { return entry.type->name == source; });
  }

  /// Of the turn's, else the case's, else the file's: the first that fits and has not been given, else the last.
  const CannedResult* canned_for(const ToolCall& call) {
    for (const auto* list : {&take_.step->results, &take_.script.own_results, &take_.script.shared_results}) {
      const CannedResult* last = nullptr;
      for (const CannedResult& canned : *list) {
        if (!canned.call.matches(call)) continue;
        if (given_.insert(&canned).second) return &canned;
        last = &canned;
      }
      if (last != nullptr) return last;
    }
    return nullptr;
  }

  [[noreturn]] void refuse(const ToolCall& call) {
    std::vector<std::pair<std::string, std::string>> details{{"call", describe_call(call.name, call.arguments)}};
    for (const auto* list : {&take_.step->results, &take_.script.own_results, &take_.script.shared_results}) {
      for (const CannedResult& canned : *list) {
        if (canned.call.tool.name != call.name) continue;
        details.emplace_back("canned", fmt::format("{}, on line {}", describe_call(call.name, canned.call.arguments),
                                                   canned.call.tool.position.line));
      }
    }
    details.emplace_back("fix", fmt::format("add `tools: [{{name: {0}, result: TEXT}}]` to the case,\n"
                                            "or `run_tools: [{0}]` to let it really run",
                                            call.name));
    take_.give_up(fmt::format("a call of {} has no canned result, and was not run", call.name), std::move(details),
                  false);
  }

  std::string play(ToolContext& context) {
    const ToolCall& call = context.call();
    const std::string arguments = environment_.redact_content(call.arguments);
    for (RecordedRun& run : take_.recording.runs) {
      if (run.tool != call.name || run.arguments != arguments || std::exchange(run.is_used, true)) continue;
      if (run.is_error) throw Error(Errc::plugin_failed, run.result);
      for (const Attachment& file : run.files) context.attach(file);
      return run.result;
    }
    take_.refuse_as_stale("it has no result for a tool that may now run",
                          {{"call", describe_call(call.name, call.arguments)}});
  }

  Task<std::string> run(ToolContext& context, const std::string& source, const Tool& real) {
    const ToolCall call = context.call();
    for (const PluginConfig& entry : config_.tools) {
      if (entry.type->name == source && entry.options.has("name") && entry.options.text("name") == call.name)
        take_.require_reachable("the tool " + call.name, config_, entry.options);
    }
    const std::size_t place = running_[context.call_key()] = take_.recording.runs.size();
    take_.recording.runs.push_back({.tool = call.name, .arguments = call.arguments, .is_error = true});
    std::string result;
    const auto start = [&]() -> Task<> { result = co_await real.run(context); };
    const std::optional<Error> error = co_await attempt(start());
    if (error && error->code() == Errc::cancelled) throw Error(*error);
    RecordedRun& kept = take_.recording.runs[place];
    kept.result = error ? error->what() : result;
    kept.is_error = error.has_value();
    kept.is_used = true;
    if (error) throw Error(*error);
    co_return result;
  }

  /// The one that stood at this turn, or else the first.
  [[nodiscard]] const RecordedTools* list_of(const std::string& finder) const {
    const RecordedTools* found = nullptr;
    for (const RecordedTools& list : take_.recording.tool_lists) {
      if (list.source == finder && (found == nullptr || list.turn <= take_.turn())) found = &list;
    }
    return found;
  }

  std::vector<Tool> recorded_list(const std::string& finder) {
    const RecordedTools* list = list_of(finder);
    if (list == nullptr) take_.refuse_as_stale("a tool server is new, or its options changed", {{"now", finder}});
    return list->tools;
  }

  void keep_list(const std::string& finder, const std::optional<std::vector<Tool>>& tools) {
    const RecordedTools* last = list_of(finder);
    if (last != nullptr && (!tools || std::ranges::equal(*tools, last->tools, is_same_tool))) return;
    RecordedTools list{finder, take_.turn(), tools.value_or(std::vector<Tool>())};
    for (Tool& tool : list.tools) tool.run = nullptr;
    take_.recording.tool_lists.push_back(std::move(list));
  }

  Take& take_;
  const Config& config_;
  Environment& environment_;
  Gate order_;
  std::set<const CannedResult*> given_;
  /// Places in the recording, by call key.
  std::map<std::string, std::size_t> running_;
  /// How many each source has had since the bot was last started.
  std::map<std::string, int> finders_;
};

Task<> note_calls(Take& take, AfterReceive& context) {
  for (const Part& part : context.reply().parts) {
    if (const auto* call = part.as<ToolCall>()) take.calls.push_back(*call);
  }
  co_return;
}

}  // namespace

bool is_harmless(std::string_view source) {
  constexpr std::array harmless{"confab", "handoff", "knowledge", "memory", "reminders"};
  return std::ranges::count(harmless, source) > 0;
}

void stand_in_for_tools(StandIns& stand_ins, Take& take, const Config& config, Environment& environment) {
  const auto tools = std::make_shared<ToolStandIn>(take, config, environment);
  stand_ins.tool = std::bind_front(&ToolStandIn::answer, tools);
  stand_ins.tool_finder = [tools](const std::string& source, ToolFinder real) -> ToolFinder {
    return std::bind_front(&ToolStandIn::find, tools, source, tools->name_finder(source), std::move(real));
  };
  stand_ins.turn_tool_finder = [tools](const std::string& source, TurnToolFinder real) -> TurnToolFinder {
    return std::bind_front(&ToolStandIn::find_for_turn, tools, source, tools->name_finder(source), std::move(real));
  };
  stand_ins.plugin = [tools, &take](PluginSetup& setup) {
    tools->count_finders_anew();
    setup.after_receive(std::bind_front(note_calls, std::ref(take)));
    setup.after_tool(std::bind_front(&ToolStandIn::finish_run, tools));
  };
  stand_ins.has_logins = !take.plays;
}

}  // namespace confab::cases
