#include "simulation/plugin.hpp"

#include <confab/visitor.hpp>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace confab::simulation {
namespace {

using std::chrono::hours;

Task<> misbehave(World& world, Context& context) {
  if (!world.is_alive() || !world.dice.percent(world.weather.plugin)) co_return;
  world.count("plugin faults");
  switch (world.dice.below(4)) {
    case 0:
      throw std::runtime_error("a bug");
    case 1:
      co_await context.environment().clock().sleep(hours(1));
      break;
    case 2:
      co_await context.environment().clock().sleep(Duration(100));
      break;
    default: {
      // Enough for a store to fold its journal, or to flush as it closes.
      const Json ballast = std::string(world.dice.below(40'000), 'x');
      co_await context.state(StateScope::conversation).set("ballast", ballast);
    }
  }
}

/// Spares the users' messages, by which the service knows what it is answering.
void mangle(Dice& dice, std::vector<Message>& messages) {
  const auto place = messages.begin() + static_cast<std::ptrdiff_t>(dice.below(messages.size()));
  switch (dice.below(place->role() == Role::user ? 3 : 6)) {
    case 0:
      messages.emplace(place, Role::assistant, " ");
      break;
    case 1:
      messages.emplace(place, MessageFields{.role = Role::tool, .parts = {ToolResult{"stray", "result"}}});
      break;
    case 2:
      messages.emplace(place, MessageFields{.role = Role::assistant, .parts = {ToolCall{"stray", "pay", "{"}}});
      break;
    case 3:
      messages.push_back(*place);
      break;
    default:
      messages.erase(place);
  }
}

Task<std::string> run_simulated_tool(World& world, Checker& checker, ToolContext& context) {
  if (!world.is_alive()) throw std::runtime_error("the process is dead");
  checker.saw_tool_start(errand_in(context.message().text()).value(), context.call(), context.call_key());
  if (is_visitor(context.conversation().owner)) {
    world.count("tools run for visitors");
    if (context.call().name == "pay") world.fail(3, "a visitor's turn ran a tool that is not listed for visitors");
  }
  world.risk_crash();
  const bool hangs = world.dice.percent(world.weather.plugin);
  co_await context.environment().clock().sleep(hangs ? hours(1) : world.dice.up_to(Duration(40)));
  if (world.dice.percent(world.weather.plugin)) throw std::runtime_error("the tool failed");
  co_return context.call().arguments + filler(world.dice, world.dice.percent(4) ? 1500 : 5);
}

}  // namespace

void set_up_unruly_plugin(PluginSetup& setup, World& world, const Scenario& scenario, Checker& checker) {
  setup.before_send([&](BeforeSend& turn) {
    if (scenario.errands.at(errand_in(turn.messages().front().text()).value()).is_poison) world.crash();
    while (world.dice.percent(3 * world.weather.plugin)) {
      world.count("mangled views");
      mangle(world.dice, turn.edit_view().messages);
    }
    return misbehave(world, turn);
  });
  const auto hook = [&world](Context& context) { return misbehave(world, context); };
  setup.after_receive(hook);
  setup.before_tool(hook);
  setup.after_tool(hook);
  setup.after_turn(hook);

  const auto run = [&](ToolContext& context) { return run_simulated_tool(world, checker, context); };
  setup.add_tool({.spec = {"pay"}, .run = run});
  setup.add_tool({.spec = {"look"}, .idempotent = true, .run = run});
  setup.add_tool({.spec = {"wire"}, .run = run, .approve = Approval::ask});
}

}  // namespace confab::simulation
