#include <confab_plugins/plugins.hpp>

#include "approvals/approvals.hpp"
#include "budget/budget.hpp"
#include "clock/clock.hpp"
#include "command/command.hpp"
#include "matrix/matrix.hpp"
#include "mcp/mcp.hpp"
#include "memory/memory.hpp"
#include "record_tools/record_tools.hpp"
#include "reminders/reminders.hpp"
#include "reminders/schedule.hpp"
#include "rollback/rollback.hpp"
#include "route/route.hpp"
#include "summarize/summarize.hpp"
#include "telegram/telegram.hpp"
#include "trim/trim.hpp"

namespace confab {

void add_builtin_plugins(Registry& registry) {
  // Those that are on by default run in this order.
  add_trim_plugin(registry);
  add_record_tools_plugin(registry);
  add_rollback_plugin(registry);
  add_approvals_plugin(registry);
  add_clock_plugin(registry);
  add_summarize_plugin(registry);
  add_route_plugin(registry);
  add_budget_plugin(registry);
  add_memory_plugin(registry);
  add_reminders_plugin(registry);
  add_schedule_section(registry);
  add_command_tools(registry);
  add_mcp_tools(registry);
  add_telegram_channel(registry);
  add_matrix_channel(registry);
}

}  // namespace confab
