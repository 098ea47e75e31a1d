#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/builtins.hpp"

namespace confab {
namespace {

/// Conversation scope: `{call key: {approved, by, admin}}`, for the calls that the last turn was parked for.
constexpr std::string_view decisions_key = "decisions";
/// As much of a key as is shown with its call. Whoever gives that much has seen the call.
constexpr std::size_t shown_key_size = 6;

Task<> apply_decision(BeforeTool& context) {
  if (context.needs() == Approval::none) co_return;
  const Json decisions = co_await context.state(StateScope::conversation).get(decisions_key);
  if (!decisions.contains(context.call_key())) co_return;
  const Json& decision = decisions[context.call_key()];
  if (!decision.value("approved", false)) {
    context.deny("a person refused to approve this call, so it was not run");
  } else if (context.needs() != Approval::admin || decision.value("admin", false)) {
    // The file may have come to ask for more since the decision.
    context.approve(decision.value("by", ""));
  }
}

/// The awaited calls whose key starts with the command's argument.
Task<std::vector<AwaitedCall>> chosen_calls(CommandContext& context) {
  std::vector<AwaitedCall> calls = co_await context.awaited_calls();
  std::erase_if(calls, [](const AwaitedCall& call) { return call.needs == Approval::none; });
  if (calls.empty()) throw Error(Errc::not_found, "no call awaits approval in this conversation");
  const std::string awaited = describe_awaited(calls);
  std::erase_if(calls, [&](const AwaitedCall& call) { return !call.key.starts_with(context.argument()); });
  if (calls.empty()) {
    throw Error(Errc::not_found,
                fmt::format("no waiting call has that key; give one of these, or none for all:\n{}", awaited));
  }
  if (context.argument().size() >= shown_key_size) co_return calls;
  if (std::ranges::none_of(calls, &AwaitedCall::was_shown)) {
    throw Error(Refusal::stale,
                fmt::format("that was sent before the call of {} was shown, so it settles nothing; read the call, and "
                            "answer again",
                            calls.front().call.name));
  }
  std::erase_if(calls, [](const AwaitedCall& call) { return !call.was_shown; });
  co_return calls;
}

void check_right(const CommandContext& context, const AwaitedCall& call, bool approves) {
  const User& user = context.user();
  if (user.admin) return;
  if (approves && call.needs == Approval::admin) {
    throw Error(Refusal::permission,
                fmt::format("only an administrator may approve {}, and {} has no `admin: true` under `users`",
                            call.call.name, user.name));
  }
  if (!context.is_local() && !context.is_from_desk() && std::ranges::count(user.ids, call.asked_by) == 0)
    throw Error(Refusal::permission, "only the person who asked, or an administrator, may settle this call");
}

Task<CommandReply> decide(CommandContext& context, bool approves) {
  const std::vector<AwaitedCall> calls = co_await chosen_calls(context);
  Json decisions = Json::object();
  std::vector<std::string> names;
  for (const AwaitedCall& call : calls) {
    check_right(context, call, approves);
    decisions[call.key] = {{"approved", approves}, {"by", context.user().name}, {"admin", context.user().admin}};
    names.push_back(call.call.name);
  }
  const std::vector<AwaitedCall> awaited = co_await context.awaited_calls();
  co_await context.state(StateScope::conversation).update(decisions_key, [&](Json& stored) {
    Json kept = decisions;
    for (const AwaitedCall& call : awaited) {
      if (!kept.contains(call.key) && stored.contains(call.key)) kept[call.key] = stored[call.key];
    }
    stored = std::move(kept);
  });
  co_return CommandReply{.text = fmt::format("{} {}.", approves ? "Approved" : "Denied", fmt::join(names, ", ")),
                         .proceed = true};
}

void create(PluginSetup& setup) {
  setup.before_tool(apply_decision);
  setup.add_command({.name = "approve",
                     .argument = "[KEY]",
                     .help = "Run the calls that await approval, or one of them.",
                     .run = [](CommandContext& context) { return decide(context, true); },
                     .at_desk = true});
  setup.add_command({.name = "deny",
                     .argument = "[KEY]",
                     .help = "Refuse the calls that await approval, or one of them.",
                     .run = [](CommandContext& context) { return decide(context, false); },
                     .at_desk = true});
}

}  // namespace

/// Adds `approvals`: `/approve` and `/deny`, which settle the calls that a turn is parked for.
void add_approvals_plugin(Registry& registry) {
  registry.add_plugin({.name = "approvals",
                       .help = "Lets people settle calls to tools that have `approve`, with /approve and /deny.",
                       .on_by_default = true,
                       .create = create});
}

}  // namespace confab
