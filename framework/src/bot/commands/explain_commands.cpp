#include <charconv>

#include "bot/commands/commands.hpp"
#include "log/explain/turn_report.hpp"

namespace confab {
namespace {

Task<CommandReply> why(Engine& bot, CommandContext& context) {
  const std::string& given = context.argument();
  std::optional<std::uint64_t> turn;
  if (!given.empty()) {
    const char* end = given.data() + given.size();
    if (std::from_chars(given.data(), end, turn.emplace(0)).ptr != end || turn == 0) {
      throw Error(Errc::invalid_input, "/why takes a turn's number, as in /why 3, or nothing for the last turn");
    }
  }
  const std::optional<Time> cutoff = bot.config().expiry_cutoff(bot.environment().clock());
  co_return CommandReply{.text = as_text(co_await read_turn_report(bot.store(), context.conversation(), turn, cutoff))};
}

Task<CommandReply> show_context(Engine& bot, CommandContext& context) {
  if (co_await bot.store().revision(context.conversation()) == 0)
    co_return CommandReply{.text = "Nothing has been sent yet."};
  std::string text = window_as_text(co_await read_turn_report(bot.store(), context.conversation(), std::nullopt));
  const std::unique_ptr<Snapshot> snapshot = co_await context.snapshot();
  if (!snapshot->view().summary.empty())
    text += "\n\nThe summary of earlier turns is now:\n" + snapshot->view().summary;
  co_return CommandReply{.text = std::move(text)};
}

}  // namespace

void add_explain_commands(Engine& bot, std::vector<Command>& commands) {
  commands.push_back({.name = "why",
                      .argument = "[TURN]",
                      .help = "Explain the last turn, or another.",
                      .run = [&bot](CommandContext& context) { return why(bot, context); },
                      .admin_only = true});
  commands.push_back({.name = "context",
                      .help = "Show what fills the model's window.",
                      .run = [&bot](CommandContext& context) { return show_context(bot, context); },
                      .admin_only = true});
}

}  // namespace confab
