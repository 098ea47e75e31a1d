#pragma once

#include <confab/registry.hpp>

/// Each is described where it is defined.
namespace confab {

void add_trim_plugin(Registry& registry);
void add_record_tools_plugin(Registry& registry);
void add_rollback_plugin(Registry& registry);
void add_approvals_plugin(Registry& registry);
void add_clock_plugin(Registry& registry);
void add_summarize_plugin(Registry& registry);
void add_route_plugin(Registry& registry);
void add_budget_plugin(Registry& registry);
void add_memory_plugin(Registry& registry);
void add_knowledge_plugin(Registry& registry);
void add_reminders_plugin(Registry& registry);
void add_handoff_plugin(Registry& registry);
void add_schedule_section(Registry& registry);
void add_visitors_section(Registry& registry);
void add_command_tools(Registry& registry);
void add_http_tools(Registry& registry);
void add_mcp_tools(Registry& registry);
void add_telegram_channel(Registry& registry);
void add_matrix_channel(Registry& registry);
void add_discord_channel(Registry& registry);
void add_slack_channel(Registry& registry);

}  // namespace confab
