#include "bot/channels/menu.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

namespace confab::channels {

bool has_command(const Door& bot, std::string_view name) {
  return std::ranges::any_of(bot.commands(), [name](const Command* command) { return command->name == name; });
}

Task<> offer_menu(Station& station) {
  const Door& bot = station.host.bot();
  std::vector<MenuEntry> menu;
  if (!has_command(bot, "stop")) menu.push_back({.name = "stop", .help = std::string(stop_help)});
  for (const Command* command : bot.commands()) {
    if (!command->local_only && !command->admin_only) menu.push_back({command->name, command->argument, command->help});
  }
  for (Backoff backoff = channel_backoff;;) {
    const std::optional<Error> failure = co_await attempt(station.channel.offer_commands(menu));
    if (!failure || station.stopping.is_set()) co_return;
    // Of an outage or a wrong token, the reception says enough.
    if (failure->code() == Errc::request_refused)
      co_return station.log(LogLevel::warning, fmt::format("the menu of commands was refused: {}", failure->what()));
    co_await station.host.environment().clock().sleep(pause_after(*failure, backoff));
  }
}

}  // namespace confab::channels
