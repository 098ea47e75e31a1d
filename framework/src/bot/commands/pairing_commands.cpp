#include "bot/commands/pairing_commands.hpp"

#include "bot/commands/commands.hpp"
#include "log/conversations/pairings.hpp"

namespace confab {
namespace {

Task<CommandReply> change_pairing(Engine& bot, CommandContext& context, bool admits) {
  const Pairings pairings(context.environment(), bot.store(), bot.config().name);
  const std::string& who = context.argument();
  if (who.empty()) co_return CommandReply{.text = co_await pairings.list()};
  co_return CommandReply{.text = co_await (admits ? pairings.admit(who) : pairings.revoke(who))};
}

}  // namespace

std::vector<Command> builtin_commands_with_pairing(Engine& bot) {
  std::vector<Command> commands = builtin_commands(bot);
  commands.push_back({.name = "pair",
                      .argument = "[CODE|ID]",
                      .help = "Admit someone to the bot's channels, or list who is asking and admitted.",
                      .run = [&bot](CommandContext& context) { return change_pairing(bot, context, true); },
                      .admin_only = true});
  commands.push_back({.name = "unpair",
                      .argument = "ID",
                      .help = "Take that back.",
                      .run = [&bot](CommandContext& context) { return change_pairing(bot, context, false); },
                      .admin_only = true});
  return commands;
}

}  // namespace confab
