#include "commands/commands.hpp"

#include <fmt/format.h>
#include <termios.h>
#include <unistd.h>

#include <boost/algorithm/string/predicate.hpp>

#include "base/strings.hpp"
#include "bot/channels/outbox.hpp"
#include "commands/one_turn.hpp"
#include "console/line_reader.hpp"
#include "console/output.hpp"
#include "console/printable.hpp"
#include "program/outcome_writer.hpp"
#include "program/reply_view.hpp"
#include "program/signals.hpp"

namespace confab::cli {
namespace {

Task<Outcome> proceed(BotService& bot, Address address, Listener listener) {
  std::optional<Outcome> outcome = co_await bot.door(this_program).proceed(std::move(address), {}, std::move(listener));
  if (!outcome) throw Error(Errc::not_found, "no call awaits approval in this conversation");
  co_return std::move(*outcome);
}

/// What waits now need not be what this person last saw, if they saw any. Gives the keys of what they agreed to.
Task<std::vector<std::string>> confirmed_calls(Environment& environment, BotService& bot, Address address) {
  std::vector<AwaitedCall> calls = (co_await bot.door(this_program).parked(address)).value_or(Outcome()).awaiting;
  std::erase_if(calls, [](const AwaitedCall& call) { return call.needs == Approval::none; });
  std::vector<std::string> keys;
  if (calls.empty()) co_return keys;
  ::tcflush(STDIN_FILENO, TCIFLUSH);
  write_out(fmt::format("{}\nApprove? [y/N] ", printable(describe_awaited(calls))));
  LineReader typed(environment, "-");
  const std::string answer(trimmed((co_await typed.next()).value_or(Line()).text));
  if (!boost::iequals(answer, "y") && !boost::iequals(answer, "yes"))
    throw Error(Errc::refused, "nothing was approved, and the turn goes on waiting; `confab deny` refuses it");
  for (const AwaitedCall& call : calls) keys.push_back(call.key);
  co_return keys;
}

Task<int> decide(Program& program, BotService& bot, const DecisionArguments& arguments) {
  std::optional<std::vector<std::string>> shown;
  if (arguments.approves && arguments.key.empty() && is_terminal(Stream::in) && is_terminal(Stream::out))
    shown = co_await confirmed_calls(program.environment, bot, arguments.address);
  const StopOnSignal stop(program.environment, [&] { bot.cancel_all(); });
  const CommandReply reply =
      co_await bot.door(this_program)
          .run_command({.to = arguments.address,
                        .line = fmt::format("/{} {}", arguments.approves ? "approve" : "deny", arguments.key),
                        .author = arguments.decider,
                        .is_local = true,
                        .shown = std::move(shown)});
  const Door door = bot.door(this_program);
  co_await channels::deliver_parked_turn(door, door.scope_of(arguments.address));
  if (arguments.json) {
    OutcomeWriter writer(program.environment);
    const Outcome outcome = co_await proceed(bot, arguments.address, {});
    co_return co_await conclude(writer, bot, outcome, arguments.save_folder);
  }
  ReplyView view(program.environment);
  view.aside(Tone::dim, reply.text);
  view.begin();
  const Outcome outcome = co_await proceed(
      bot, arguments.address,
      {.on_event = [&view](const Event& event) { view.show(event); }, .shows_text = view.shows_text()});
  co_return co_await conclude(view, bot, outcome, arguments.save_folder);
}

}  // namespace

Task<int> run_decision(Program& program, DecisionArguments arguments) {
  BotService bot = program.load_bot(arguments.bot_file);
  co_return co_await with_open_bot(bot, [&] { return decide(program, bot, arguments); });
}

}  // namespace confab::cli
