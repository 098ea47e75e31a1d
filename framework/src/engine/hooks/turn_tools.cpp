#include "engine/hooks/turn_tools.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/visitors.hpp"
#include "engine/hooks/contexts.hpp"

namespace confab {
namespace {

Task<> ask_turn_tool_finder(TurnState& turn, const Owned<TurnToolFinder>& finder, std::vector<Tool>& found) {
  const auto context = std::make_shared<TurnContextOf<TurnContext>>(turn, *finder.plugin);
  const auto tools = std::make_shared<std::vector<Tool>>();
  const auto find = [&finder, context, tools]() -> Task<> { *tools = co_await finder.value(*context); };
  const std::optional<Error> failure = co_await attempt(in_hook_span(
      *context, *finder.plugin, "find_tools",
      run_plugin_code(turn.bot, *finder.plugin, "listing its tools", find, turn.stop.get(), std::chrono::minutes(2))));
  if (!failure) {
    found = std::move(*tools);
  } else if (failure->code() != Errc::cancelled) {
    turn.bot.environment.log(LogLevel::warning, failure->what());
  }
}

void take_turn_tool(TurnState& turn, const ReadyPlugin& plugin, Tool tool) {
  try {
    tool.spec = checked_tool_spec(std::move(tool.spec));
    if (const auto other = tool_of_turn(turn, tool.spec.name); other && other->plugin != &plugin)
      throw Error(Errc::invalid_config, fmt::format("there is a tool named `{}` already; rename one", tool.spec.name));
    Json schema = parse_json(tool.spec.parameters);
    turn.own_tools.push_back(std::make_shared<const ReadyTool>(ReadyTool{&plugin, std::move(tool), std::move(schema)}));
  } catch (const Error& error) {
    turn.bot.environment.log(LogLevel::warning, fmt::format("a tool of {} is left out: {}", plugin.name, error.what()));
  }
}

}  // namespace

Task<> find_turn_tools(TurnState& turn) {
  const auto& finders = turn.bot.assembly.turn_tool_finders;
  if (finders.empty()) co_return;
  // A finder may start a program for each person.
  const auto& visitors = turn.bot.config.visitors;
  if (is_visitor(turn.conversation->scope().owner) && (!visitors || visitors->tools.empty())) co_return;
  std::vector<std::vector<Tool>> found(finders.size());
  TaskGroup asking(turn.bot.environment);
  for (std::size_t at = 0; at < finders.size(); ++at)
    asking.start_now([&, at] { return ask_turn_tool_finder(turn, finders[at], found[at]); });
  co_await asking.join();
  turn.own_tools.clear();
  for (std::size_t at = 0; at < finders.size(); ++at) {
    for (Tool& tool : found[at]) take_turn_tool(turn, *finders[at].plugin, std::move(tool));
  }
}

void offer_turn_tools(const TurnState& turn, Request& view) {
  if (turn.own_tools.empty()) return;
  const auto* settings = last_of<TurnSettings>(turn.records());
  if (settings != nullptr && !settings->with_bots_tools) return;
  for (const auto& tool : turn.own_tools) {
    const ToolSpec& spec = tool->value.spec;
    if (settings != nullptr && std::ranges::count(settings->tools, spec.name, &ToolSpec::name) > 0) continue;
    std::erase_if(view.tools, [&spec](const auto& other) { return other->name == spec.name; });
    view.tools.emplace_back(tool, &spec);
  }
}

bool withhold_from_visitor(const TurnState& turn, Request& view) {
  const auto is_unlisted = [&turn](const auto& tool) {
    return !may_use_tool(turn.bot.config, turn.conversation->scope().owner, tool->name);
  };
  return std::erase_if(view.tools, is_unlisted) > 0;
}

std::shared_ptr<const ReadyTool> tool_of_turn(const TurnState& turn, std::string_view name) {
  if (!may_use_tool(turn.bot.config, turn.conversation->scope().owner, name)) return nullptr;
  const auto own =
      std::ranges::find_if(turn.own_tools, [name](const auto& one) { return one->value.spec.name == name; });
  return own != turn.own_tools.end() ? *own : turn.bot.assembly.tools.find(name);
}

}  // namespace confab
