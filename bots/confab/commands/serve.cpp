#include "commands/serve.hpp"

#include <fmt/format.h>

#include <confab/async.hpp>

#include "program/signals.hpp"
#include "turn/services.hpp"

namespace confab::cli {

Task<int> run_serve(Program& program, ServeArguments arguments) {
  BotRuntime bot = program.load_bot(arguments.bot_file);
  if (!has_services(bot)) {
    complain(fmt::format("{} has no `channels`, so there is nothing to serve", arguments.bot_file.string()));
    co_return exit_usage;
  }
  Signal stopped;
  const StopOnSignal stop(program.environment, [&stopped] { stopped.set(); });
  co_return co_await with_open_bot(bot, [&]() -> Task<int> {
    TaskGroup recovery(program.environment);
    recovery.spawn([&bot] { return bot.resume_all([](const Outcome&) {}); });
    const std::optional<Error> failure = co_await attempt(run_services(bot, stopped));
    co_await recovery.join();
    if (failure) throw Error(*failure);
    co_return exit_done;
  });
}

}  // namespace confab::cli
