#pragma once

#include <string_view>

#include "bot/channels/station.hpp"

namespace confab::channels {

/// `/stop` is no command of the bot's, since those wait in the conversation's line.
constexpr std::string_view stop_help = "Stop the reply that is being written.";

bool has_command(const Door& bot, std::string_view name);

/// Gives the channel the commands that everyone may use, and tries until the platform has taken or refused them.
Task<> offer_menu(Station& station);

}  // namespace confab::channels
