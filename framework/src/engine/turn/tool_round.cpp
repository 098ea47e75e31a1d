#include "engine/turn/steps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "base/time.hpp"
#include "engine/files/take_in.hpp"
#include "engine/hooks/before_turn.hpp"
#include "engine/hooks/contexts.hpp"
#include "engine/hooks/hooks.hpp"
#include "engine/hooks/turn_tools.hpp"
#include "models/schema/schema.hpp"

namespace confab {
namespace {

class RunContext : public ToolContextOf<ToolContext> {
 public:
  using ToolContextOf::ToolContextOf;

  Task<> pause(const PauseRequest& request) override {
    co_await require_pausable(turn());
    asked_pause.emplace(plugin().name, request);
  }

  std::string output;
  std::optional<std::pair<std::string, PauseRequest>> asked_pause;
};

MessageFields result_message(ToolResult result) { return {.role = Role::tool, .parts = {std::move(result)}}; }

/// Why the model's call cannot be run as it stands, in words for the model.
std::optional<std::string> fault_in_arguments(const ToolCall& call, const Json& schema) {
  try {
    const Json arguments = parse_json(is_blank(call.arguments) ? "{}" : std::string_view(call.arguments));
    if (!arguments.is_object()) return "the arguments must be a JSON object";
    return schema_fault(schema, arguments);
  } catch (const Error& error) {
    return fmt::format("the arguments cannot be read: {}", error.what());
  }
}

std::optional<std::string> fault_in(const ToolCall& call, const ReadyTool* tool) {
  if (tool == nullptr) return fmt::format("there is no tool named \"{}\"", shorten(call.name, 100));
  return fault_in_arguments(call, tool->schema);
}

bool is_callers(const TurnState& turn, const ToolCall& call) {
  const auto* settings = last_of<TurnSettings>(turn.records());
  return settings != nullptr && std::ranges::count(settings->tools, call.name, &ToolSpec::name) > 0;
}

/// What a tool gives beside its text.
struct Extras {
  /// What the text was made from, if the tool says so.
  QuotingText quoting;
  std::vector<Attachment> files;
  /// With the name of the plugin that asks for it.
  std::optional<std::pair<std::string, PauseRequest>> pause;
};

/// Those that are text lose their secrets, as the result does.
void redact_files(const Environment& environment, std::vector<Attachment>& files) {
  for (Attachment& file : files) {
    file.name = environment.redact_content(std::move(file.name));
    if (!file.bytes || file.bytes->find('\0') != std::string::npos || valid_utf8(*file.bytes) != *file.bytes) continue;
    file.bytes = std::make_shared<const std::string>(environment.redact_content(*file.bytes));
  }
}

Span begin_tool_span(const TurnState& turn, const ToolCall& call) {
  Span span = turn.span.child("execute_tool", call.name);
  if (!span.is_recording()) return span;
  span.set("gen_ai.operation.name", std::string("execute_tool"));
  span.set("gen_ai.tool.name", call.name);
  span.set("gen_ai.tool.call.id", call.id);
  span.set("gen_ai.tool.type", std::string("function"));
  span.set_content("gen_ai.tool.call.arguments", span.quoted(call.arguments));
  return span;
}

/// It holds no result, since a plugin may yet censor that. The next model call's span has what was sent.
void end_tool_span(const Span& span, Supervisor::Ending ending, bool failed) {
  if (ending == Supervisor::Ending::stopped) return span.end(Error(Errc::cancelled, "cancelled"));
  if (ending == Supervisor::Ending::overran) return span.end(Error(Errc::timeout, "the tool timed out"));
  span.end(failed ? std::optional(Error(Errc::plugin_failed, "the tool failed")) : std::nullopt);
}

Task<ToolResult> run_tool(TurnState& turn, std::shared_ptr<const ReadyTool> tool, const PendingCall& pending,
                          Extras& extras) {
  const auto context = std::make_shared<RunContext>(turn, *tool->plugin, pending);
  const auto code = [tool, context, &stand_in = turn.bot.assembly.tools.stand_in]() -> Task<> {
    context->output =
        co_await (stand_in ? stand_in(*context, tool->plugin->name, tool->value) : tool->value.run(*context));
  };
  context->span = begin_tool_span(turn, pending.call);
  ToolResult result{.call_id = pending.call.id, .is_error = true};
  auto ending = Supervisor::Ending::finished;
  try {
    ending = co_await turn.bot.supervisor.run(code, tool->value.timeout, turn.stop.get());
    result.is_error = ending != Supervisor::Ending::finished;
    result.text = result.is_error
                      ? fmt::format("timed out after {}: {}", format_duration(tool->value.timeout), interrupted_result)
                      : std::move(context->output);
  } catch (...) {
    result.text = Error::from(std::current_exception()).what();
  }
  end_tool_span(context->span, ending, result.is_error);
  if (ending == Supervisor::Ending::stopped) throw Error(Errc::cancelled, "cancelled");
  if (!result.is_error)
    extras = {std::move(context->quoting), std::move(context->attached), std::move(context->asked_pause)};
  redact_files(turn.bot.environment, extras.files);
  result.text = turn.bot.environment.redact_content(std::move(result.text));
  co_return result;
}

/// The tool has run, so its text is kept whatever becomes of its files.
Task<Commit> commit_for(TurnState& turn, ToolResult result, std::vector<Attachment> files) {
  Commit commit;
  if (!files.empty()) {
    MessageFields message = result_message(result);
    std::ranges::move(files, std::back_inserter(message.parts));
    commit.add(std::move(message));
    const std::optional<Error> failure = co_await attempt(take_in_files(turn.bot, *turn.conversation, commit));
    if (!failure) co_return commit;
    result.text += fmt::format("\n[Its files were not kept: {}]", turn.bot.presentable(*failure).what());
    commit = {};
  }
  commit.add(result_message(std::move(result)));
  co_return commit;
}

Task<> store_result(TurnState& turn, const PendingCall& pending, ToolResult result, Extras extras = {}) {
  QuotingText& quoting = extras.quoting;
  if (result.text.size() > limits::tool_result_bytes) result.text = excerpt(result.text, limits::tool_result_bytes);
  const std::string problem(result.is_error ? shorten(result.text, 300) : "");
  if (!quoting.quotes().empty()) {
    quoting.edit(std::move(result.text));
    result.text = quoting.own_words();
    result.quotes = quoting.quotes();
  }
  Commit commit = co_await commit_for(turn, std::move(result), std::move(extras.files));
  if (extras.pause) add_pause(turn, extras.pause->first, std::move(extras.pause->second), commit);
  co_await turn.conversation->commit(std::move(commit));
  turn.emit(Event::Kind::tool_finished, pending.call.name, problem);
}

Task<> start_call(TurnState& turn, std::shared_ptr<const ReadyTool> tool, const PendingCall& pending) {
  const ToolCall& call = pending.call;
  if (turn.stop->requested()) throw Error(Errc::cancelled, "cancelled");

  Commit intent;
  intent.add(ToolStart{call.id, pending.key});
  co_await turn.conversation->commit(std::move(intent));
  turn.emit(Event::Kind::tool_started, call.name, call.arguments);
  Extras extras;
  ToolResult result = co_await run_tool(turn, std::move(tool), pending, extras);

  // A failed hook may be the one that should have censored the result, so only the fact of the run is kept.
  const bool tool_failed = result.is_error;
  std::exception_ptr hook_failure;
  try {
    result = co_await run_after_tool(turn, pending, std::move(result), extras.files);
  } catch (...) {
    hook_failure = std::current_exception();
    extras.files.clear();
    result = {call.id, "the tool ran, but its result was withheld, since a plugin failed", tool_failed};
  }
  co_await store_result(turn, pending, std::move(result), std::move(extras));
  if (hook_failure) std::rethrow_exception(hook_failure);
}

/// Sets `awaits` instead, for a call that must wait.
Task<> answer_call(TurnState& turn, const PendingCall& pending, std::optional<Approval>& awaits) {
  const ToolCall& call = pending.call;
  if (is_callers(turn, call)) {
    std::optional<std::string> fault = fault_if_strict(*last_of<TurnSettings>(turn.records()), call);
    if (fault) co_return co_await store_result(turn, pending, {call.id, valid_utf8(std::move(*fault)), true});
    awaits = Approval::none;
    co_return;
  }
  const std::shared_ptr<const ReadyTool> tool = tool_of_turn(turn, call.name);
  const bool may_start = !pending.started || (tool && tool->value.idempotent);
  Verdict verdict{.denial = may_start ? fault_in(call, tool.get()) : std::string(interrupted_result)};
  if (!verdict.denial && turn.is_restored && !tool->value.idempotent)
    verdict.denial = "not run: this turn was restored from a backup, and may have made this call since; ask the user";
  // A call that was started once had its approval.
  if (!verdict.denial)
    verdict = co_await run_before_tool(turn, pending, pending.started ? Approval::none : tool->value.approve);

  if (verdict.denial) {
    co_await store_result(turn, pending, {call.id, valid_utf8(std::move(*verdict.denial)), true});
  } else if (verdict.needs != Approval::none) {
    awaits = verdict.needs;
  } else {
    co_await start_call(turn, tool, pending);
  }
}

}  // namespace

Task<std::vector<Parked::Call>> run_pending_calls(TurnState& turn) {
  const std::vector<PendingCall> calls = pending_calls(turn.conversation->scope(), turn.records());
  std::vector<Parked::Call> waiting;
  if (calls.empty()) co_return waiting;
  std::vector<std::optional<Approval>> awaits(calls.size());
  std::optional<Error> first_failure;
  TaskGroup running(turn.bot.environment);
  for (std::size_t at = 0; at < calls.size(); ++at) {
    running.spawn([&, at]() -> Task<> {
      const std::optional<Error> failure = co_await attempt(answer_call(turn, calls[at], awaits[at]));
      if (!first_failure) first_failure = failure;
    });
  }
  co_await running.join();
  if (first_failure) throw Error(*first_failure);
  for (std::size_t at = 0; at < calls.size(); ++at) {
    if (awaits[at]) waiting.push_back({calls[at].call.id, *awaits[at]});
  }
  co_return waiting;
}

std::vector<MessageFields> refuse_withheld_tools(const TurnState& turn, const std::vector<Part>& reply) {
  std::vector<MessageFields> results;
  for (const Part& part : reply) {
    const auto* call = part.as<ToolCall>();
    if (call == nullptr || (!tool_of_turn(turn, call->name) && !is_callers(turn, *call))) continue;
    if (std::ranges::find(turn.offered_tools, call->name, &ToolSpec::name) != turn.offered_tools.end()) continue;
    results.push_back(result_message({call->id, *fault_in(*call, nullptr), true}));
  }
  return results;
}

std::optional<std::string> fault_if_strict(const TurnSettings& settings, const ToolCall& call) {
  if (std::ranges::count(settings.strict_tools, call.name) == 0) return std::nullopt;
  return fault_in_arguments(call,
                            parse_json(std::ranges::find(settings.tools, call.name, &ToolSpec::name)->parameters));
}

MessageFields abandoned_result(const PendingCall& call) {
  return result_message(
      {call.call.id, std::string(call.started ? interrupted_result : "not run: the turn ended first"), true});
}

}  // namespace confab
