#include <fmt/format.h>

#include <algorithm>

#include "base/strings.hpp"
#include "bot/commands/commands.hpp"
#include "log/transcript/turn_view.hpp"

namespace confab {
namespace {

Task<CommandReply> help(const Engine& bot, const CommandContext& context) {
  const auto usage = [](const Command& command) { return fmt::format("/{} {}", command.name, command.argument); };
  std::size_t width = 0;
  for (const auto& command : bot.assembly().commands) width = std::max(width, usage(command.value).size());
  std::vector<std::string> lines;
  lines.reserve(bot.assembly().commands.size());
  for (const auto& command : bot.assembly().commands) {
    if (may_use(command.value, context.is_local(), context.user().admin))
      lines.push_back(fmt::format("{:{}}  {}", usage(command.value), width, command.value.help));
  }
  co_return CommandReply{.text = fmt::to_string(fmt::join(lines, "\n"))};
}

const Owned<Command>& find_command(const Engine& bot, std::string_view name) {
  std::vector<std::string> names;
  for (const auto& command : bot.assembly().commands) {
    if (command.value.name == name) return command;
    names.push_back(command.value.name);
  }
  const std::optional<std::string> meant = closest(name, names);
  throw Error(Errc::not_found, fmt::format("there is no command /{}; {}", shorten(name, 64),
                                           meant ? fmt::format("did you mean /{}?", *meant) : "/help lists them"));
}

}  // namespace

std::vector<Command> builtin_commands(Engine& bot) {
  std::vector<Command> commands{{.name = "help", .help = "List the commands.", .run = [&bot](CommandContext& context) {
                                   return help(bot, context);
                                 }}};
  add_conversation_commands(bot, commands);
  add_model_commands(bot, commands);
  add_explain_commands(bot, commands);
  commands.push_back(search_command());
  add_file_commands(commands);
  return commands;
}

Task<CommandReply> dispatch_command(Engine& bot, CommandLine typed, bool has_admin_commands) {
  const std::string line = valid_utf8(std::move(typed.line));
  std::string_view rest = trimmed(line);
  if (rest.starts_with('/')) rest.remove_prefix(1);
  const std::string_view name = rest.substr(0, rest.find_first_of(" \t\r\n"));
  const Owned<Command>& command = find_command(bot, name);
  if (typed.is_from_desk && !command.value.at_desk)
    throw Error(Refusal::permission, fmt::format("an operator cannot give /{} for someone else", name));
  const User author = bot.config().user(typed.author.empty() ? typed.to.owner : typed.author);
  if (!may_use(command.value, typed.is_local, author.admin || has_admin_commands)) {
    throw Error(
        Refusal::permission,
        fmt::format("/{} {}", name, command.value.local_only ? "works only in the terminal" : "is for administrators"));
  }
  const bool as_admin = has_admin_commands && (command.value.admin_only || name == "help");
  co_return co_await bot.run_command(command, std::move(typed), std::string(trimmed(rest.substr(name.size()))),
                                     as_admin);
}

}  // namespace confab
