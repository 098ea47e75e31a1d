#include <algorithm>
#include <confab/visitor.hpp>
#include <memory>
#include <utility>
#include <vector>

#include "common/builtins.hpp"
#include "common/meter.hpp"

namespace confab::spending {
namespace {

/// In tokens, so that it binds a model without a price too.
constexpr std::int64_t default_visitor_tokens = 1'000'000;

void create_visitors_budget(PluginSetup& setup) {
  if (!setup.options().has("visitors")) return;
  std::vector<Limit> limits;
  for (const Options& entry : setup.options().object("visitors").list("budget"))
    limits.push_back(Limit::read(entry, setup.models()));
  // A new identity would be a fresh start for any other limit.
  if (std::ranges::count(limits, StateScope::bot, &Limit::scope) == 0)
    limits.push_back({.size = default_visitor_tokens});
  for (Limit& limit : limits) limit.everyone = "all visitors";
  Meter::install(setup, std::make_shared<Meter>(std::move(limits), Meter::Mode::enforce, "UTC"),
                 [](const GuardedCall& call) { return is_visitor(call.conversation().owner); });
}

}  // namespace
}  // namespace confab::spending

/// Enforces `visitors.budget`, on every call that is made for a visitor's conversation, as `budget` does for the bot.
void confab::add_visitors_section(Registry& registry) {
  registry.add_section({.name = "visitors", .create = spending::create_visitors_budget});
}
