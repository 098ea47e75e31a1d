#include "bot/service/dated_fork.hpp"

#include <utility>

#include "engine/api/engine.hpp"

namespace confab {

Task<std::uint64_t> fork_as_of_now(Door bot, Scope source, Scope target, std::optional<std::uint64_t> turn) {
  const std::uint64_t last = co_await bot.fork(std::move(source), target, turn);
  Hold copy = bot.engine().hold(target);
  co_await copy.load();
  Commit commit;
  commit.add(Annex{.name = "fork", .data = "{}"});
  if (copy->window().open_turn.empty()) co_await copy->commit(std::move(commit));
  co_return last;
}

}  // namespace confab
