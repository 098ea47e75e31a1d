#include "engine/hooks/contexts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/time.hpp"
#include "engine/core/bot_core.hpp"
#include "engine/hooks/fetching.hpp"
#include "engine/hooks/json_calls.hpp"
#include "models/request/file_forms.hpp"
#include "models/request/output_check.hpp"

namespace confab {

void check_added_tools(Request& request, const Assembly& assembly) {
  std::erase(request.tools, nullptr);
  std::set<std::string> names;
  for (auto& tool : request.tools) {
    if (std::ranges::count(assembly.tools.specs(), tool) == 0) {
      tool = std::make_shared<const ToolSpec>(checked_tool_spec(*tool));
    }
    if (!names.insert(tool->name).second) {
      throw Error(Errc::invalid_config, fmt::format("the request has two tools named `{}`", tool->name));
    }
  }
}

Origin origin_of(TurnState& turn) {
  Origin origin{&turn.bot.environment, turn.bot.store, turn.conversation->scope()};
  // An import can leave a turn whose message was never stored.
  if (!turn.prompt.parts().empty()) origin.landmarks.emplace(turn.prompt.seq(), turn.prompt.fields().time);
  origin.is_running = [weak = turn.weak_from_this()] {
    const std::shared_ptr<TurnState> state = weak.lock();
    return state && !state->is_closing && state->conversation->running == state->stop;
  };
  return origin;
}

void record_side_call(BotCore& bot, Origin origin, SideCall call) {
  bot.background.spawn([&bot, source = std::move(origin), record = std::move(call)]() -> Task<> {
    const Scope& conversation = source.conversation;
    if (bot.is_unstored(conversation)) co_return co_await add_to_tally(bot, conversation, std::span(&record.call, 1));
    Hold lease = bot.hold(conversation);
    co_await lease.load();
    if (co_await source.is_erased()) co_return;
    Commit commit;
    commit.add(record);
    co_await lease->commit(std::move(commit));
  });
}

decltype(CallPlan::admit) side_guards_for(BotCore& bot, const Asker& asker, const Model& model) {
  const Context& caller = asker.context();
  Admit admit =
      with_advance(bot, guards_for(bot, caller.conversation(), caller.user(), model, asker.span), caller.user().name,
                   model, [&asker](StateWrite withdrawal) { asker.withdraw(std::move(withdrawal)); });
  // Erased text must reach no model, and a guard would count the call for a person who is gone.
  return [source = asker.origin(), guards = std::move(admit)](const Request& sent,
                                                              std::int64_t tokens) -> Task<Settlement> {
    Settlement settle;
    co_await source.unless_erased([&]() -> Task<> { settle = co_await guards(sent, tokens); });
    co_return settle;
  };
}

namespace {

Task<Reply> call_once(BotCore& bot, const Asker& asker, const ReadyModel& ready, Request request,
                      std::function<void(Call)> on_billed) {
  const Message prompt = request.messages.empty() ? Message(Role::user, "") : request.messages.back();
  CallPlan plan{ready,
                {ready.model, ready.provider->rules(), prompt.role() == Role::user ? prompt : Message(Role::user, ""),
                 ready.model.room(), TokenScale(ready.tokenizer.get())}};
  plan.admit = side_guards_for(bot, asker, ready.model);
  plan.on_billed = std::move(on_billed);
  plan.span = asker.span;
  plan.fetch_files = [&bot, &asker](Message message) {
    return fetch_files(bot, asker.context().conversation(), std::move(message), {}, [](const std::string&) {});
  };
  CallResult result = co_await call_model(bot.environment, bot.supervisor, request, std::move(plan));
  co_return std::move(result.reply);
}

Task<> await_in_span(Span span, Task<> work) {
  try {
    co_await std::move(work);
  } catch (...) {
    span.end(Error::from(std::current_exception()));
    throw;
  }
  span.end();
}

}  // namespace

Task<> in_hook_span(Asker& context, const ReadyPlugin& plugin, std::string_view where, Task<> hook) {
  if (!context.span) return hook;
  context.span = context.span.child(where, plugin.name);
  context.span.set("confab.plugin", plugin.name);
  context.span.set("confab.hook", std::string(where));
  return await_in_span(context.span, std::move(hook));
}

Task<Reply> call_on_the_side(BotCore& bot, const Asker& asker, const ReadyModel& ready, Request request,
                             std::function<void(Call)> on_billed) {
  check_added_tools(request, bot.assembly);
  check_required_call(request, ready.model);
  choose_forms(request.messages, ready.model, ready.provider->rules());
  const SideCaller call = [&](Request asked) { return call_once(bot, asker, ready, std::move(asked), on_billed); };
  co_return co_await call_until_it_fits(call, std::move(request));
}

Task<> run_plugin_code(BotCore& bot, const ReadyPlugin& plugin, std::string_view where, std::function<Task<>()> code,
                       StopSource* stop, std::optional<Duration> other_deadline) {
  const Duration deadline = other_deadline.value_or(bot.config.hook_timeout);
  const Time start = bot.environment.clock().now();
  auto ending = Supervisor::Ending::finished;
  try {
    ending = co_await bot.supervisor.run(std::move(code), deadline, stop);
  } catch (...) {
    Error error = Error::from(std::current_exception());
    if (error.code() == Errc::refused && error.refusal() == Refusal::none) error.set_refusal(Refusal::plugin);
    if (where.starts_with('/') && (error.code() == Errc::not_found || error.code() == Errc::invalid_input))
      throw Error(error);
    if (error.code() == Errc::refused) throw error.with_message(fmt::format("{}: {}", plugin.name, error.what()));
    Error failure(Errc::plugin_failed, fmt::format("the plugin {} failed in {}: {}", plugin.name, where, error.what()));
    failure.set_retryable(error.retryable());
    throw Error(failure);
  }
  if (ending == Supervisor::Ending::stopped) throw Error(Errc::cancelled, "cancelled");
  // Code that blocks the thread cannot be interrupted, only found out.
  if (ending == Supervisor::Ending::overran || bot.environment.clock().now() - start > deadline) {
    throw Error(Errc::plugin_failed,
                fmt::format("the plugin {} took more than {} in {}; mend it, or raise hook_timeout", plugin.name,
                            format_duration(deadline), where));
  }
}

}  // namespace confab
