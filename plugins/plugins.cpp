#include <confab_plugins/plugins.hpp>

#include "common/builtins.hpp"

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
  add_knowledge_plugin(registry);
  add_reminders_plugin(registry);
  add_handoff_plugin(registry);
  add_schedule_section(registry);
  add_visitors_section(registry);
  add_command_tools(registry);
  add_http_tools(registry);
  add_mcp_tools(registry);
  add_telegram_channel(registry);
  add_matrix_channel(registry);
  add_discord_channel(registry);
  add_slack_channel(registry);
}

}  // namespace confab
