#include "commands/commands.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "base/given_files.hpp"
#include "base/limits.hpp"
#include "base/strings.hpp"
#include "commands/one_turn.hpp"
#include "config/output.hpp"
#include "console/input.hpp"
#include "console/line_reader.hpp"
#include "console/output.hpp"
#include "console/printable.hpp"
#include "program/faults.hpp"
#include "program/outcome_writer.hpp"
#include "program/reply_view.hpp"
#include "program/signals.hpp"

namespace confab::cli {
namespace {

/// Stdin, without a byte-order mark, the CRs of line ends, and final newlines.
Task<std::string> read_message(Environment& environment) {
  // Leaves room for what is dropped below; the bot applies the exact limit.
  constexpr std::size_t max_bytes = limits::message_bytes + limits::message_bytes / 8;
  const std::optional<std::string> bytes = co_await Input(environment, "-").read_all(max_bytes);
  if (!bytes) {
    throw Error(Errc::too_large, fmt::format("the message on standard input is over the limit of {} MiB; send less",
                                             limits::message_bytes / limits::mib));
  }
  std::string text = valid_utf8(std::string(without_byte_order_mark(*bytes)));
  if (text != without_byte_order_mark(*bytes)) environment.log(LogLevel::warning, not_utf8("standard input"));
  boost::algorithm::replace_all(text, "\r\n", "\n");
  text.erase(text.find_last_not_of('\n') + 1);
  co_return text;
}

/// Continues the trace of whatever started this process.
Caller traced_program(const Environment& environment) {
  Caller caller = this_program;
  caller.trace = {environment.variable("TRACEPARENT").value_or(""), environment.variable("TRACESTATE").value_or("")};
  return caller;
}

Task<int> ask_for_program(Program& program, BotService& bot, Prompt prompt, const AskArguments& arguments) {
  OutcomeWriter writer(program.environment);
  Listener listener{.on_recovered = [&](const Outcome& recovered) { writer.write(recovered); }};
  const Outcome outcome =
      co_await bot.door(traced_program(program.environment)).send(std::move(prompt), std::move(listener));
  co_return co_await conclude(writer, bot, outcome, arguments.save_folder);
}

Task<int> ask_for_person(Program& program, BotService& bot, Prompt prompt, const AskArguments& arguments) {
  ReplyView view(program.environment);
  const Log::Diversion diversion(program.log, program.environment.executor(),
                                 [&](const std::string& line) { view.aside(Tone::dim, line); });
  // Stdout is for the answer to this message alone.
  bool recovering = false;
  Listener listener{.shows_text = view.shows_text()};
  listener.on_event = [&](const Event& event) {
    recovering = recovering || event.kind == Event::Kind::recovering;
    if (!recovering || (event.kind != Event::Kind::text && event.kind != Event::Kind::reasoning)) view.show(event);
  };
  listener.on_recovered = [&](const Outcome& recovered) {
    recovering = false;
    view.aside(Tone::dim, printable_json(outcome_line(recovered)));
  };

  view.begin();
  const Outcome outcome =
      co_await bot.door(traced_program(program.environment)).send(std::move(prompt), std::move(listener));
  co_return co_await conclude(view, bot, outcome, arguments.save_folder);
}

}  // namespace

Task<int> run_ask(Program& program, AskArguments arguments) {
  BotService bot = program.load_bot(arguments.bot_file);

  std::optional<TurnSettings> settings;
  if (arguments.schema_file) settings = TurnSettings{.output = read_schema_file(*arguments.schema_file)};

  std::string text = fmt::to_string(fmt::join(arguments.words, " "));
  if (text == "-") text = co_await read_message(program.environment);
  if (is_blank(text) && arguments.files.empty()) {
    complain("the message is empty; give some TEXT, `-` to read it from standard input, or a --file");
    co_return exit_usage;
  }
  Prompt prompt{.to = arguments.address, .id = arguments.id, .settings = std::move(settings)};
  for (Attachment& file : read_local_files(program.environment.files(), arguments.files))
    prompt.parts.emplace_back(std::move(file));
  if (!is_blank(text)) prompt.parts.emplace_back(Text{valid_utf8(std::move(text))});

  const StopOnSignal stop(program.environment, [&] { bot.cancel_all(); });
  const auto ask = arguments.json ? ask_for_program : ask_for_person;
  co_return co_await with_open_bot(bot, [&] { return ask(program, bot, std::move(prompt), arguments); });
}

}  // namespace confab::cli
