#include "history/index_command.hpp"

#include <fmt/format.h>

#include <cstdint>
#include <string_view>

#include "console/output.hpp"
#include "history/progress_line.hpp"
#include "history/wording.hpp"

namespace confab::cli {

Task<int> run_index(Program& program, IndexArguments arguments) {
  BotService bot = program.load_bot(arguments.bot_file);
  const auto index = [&]() -> Task<int> {
    ProgressLine line(program.environment.clock());
    const std::uint64_t embedded =
        co_await bot.index_all([&line](std::string_view what, std::uint64_t count) { line.update(what, count); });
    line.clear();
    if (arguments.json) {
      write_out(fmt::format("{{\"embedded\":{}}}\n", embedded));
    } else {
      const std::string vectors = bot.config().embeddings ? "; embedded " + counted(embedded, "message") : "";
      write_out(fmt::format("the index is up to date{}\n", vectors));
    }
    co_return exit_done;
  };
  co_return co_await with_open_bot(bot, index);
}

}  // namespace confab::cli
