#pragma once

#include <confab/error.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "bot/service/history.hpp"

/// An error's own text speaks of the bot's file, its services and their addresses. That is for whoever runs the bot;
/// anyone else is told what happened, and what they can do.
namespace confab::web {

/// The same code in words for the caller. An error that is about the caller's own message keeps its words.
Error failure_for(const History& bot, const Error& error);
/// Likewise for a request that began no turn, where "not found" is about what it named.
Error refusal_for(const History& bot, const Error& error);
/// Nothing if the notice is not for the caller.
std::optional<std::string> notice_for(const History& bot, std::string_view notice);

}  // namespace confab::web
