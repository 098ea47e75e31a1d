#include "bot/service/upkeep.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error_codes.hpp"
#include "log/conversations/backfill.hpp"
#include "log/conversations/recent_marks.hpp"
#include "log/conversations/summing.hpp"
#include "log/conversations/unlisting.hpp"
#include "log/history/file_sweep.hpp"
#include "log/transcript/keys.hpp"

namespace confab {

Upkeep::Upkeep(BotService& bot)
    : bot_(bot),
      environment_(bot.environment()),
      store_(*bot.store_),
      everyone_{.bot = bot.config().name},
      tasks_(environment_) {
  tasks_.spawn([this] { return repeat(std::chrono::seconds(2), "list open turns", &Upkeep::take_over_open_turns); });
  tasks_.spawn([this] { return repeat(std::chrono::hours(1), "look for remote copies", &Upkeep::finish_erasing); });
  tasks_.spawn([this] { return repeat(std::chrono::hours(1), "sweep files", &Upkeep::sweep_files); });
  tasks_.spawn([this] { return repeat(std::chrono::minutes(1), "tend the index", &Upkeep::tend_index); });
  tasks_.spawn([this] { return repeat(std::chrono::seconds(10), "settle the lists", &Upkeep::settle_lists); });
  tasks_.spawn([this] { return keep_scrubbing(); });
}

Task<> Upkeep::stop() {
  tasks_.cancel_all();
  return tasks_.join();
}

Task<> Upkeep::repeat(Duration pause, std::string_view what, Task<> (Upkeep::*job)()) {
  for (;;) {
    const std::optional<Error> failure = co_await attempt((this->*job)());
    if (failure) environment_.log(LogLevel::debug, fmt::format("cannot {}: {}", what, failure->what()));
    co_await environment_.clock().sleep(pause);
  }
}

void Upkeep::finish_erasing_now() {
  if (!bot_.is_winding_down()) tasks_.spawn([this] { return finish_erasing(); });
}

Task<> Upkeep::finish_erasing() { co_await bot_.door(this_program).finish_erasing(everyone_); }

Task<> Upkeep::sweep_files() {
  if (co_await sweep_leftover_files(environment_, store_, everyone_.bot)) co_await request_scrub();
}

Task<> Upkeep::tend_index() {
  co_await backfill_index(environment_, store_, everyone_.bot, Backfill::done);
  co_await finish_unlisting(store_, everyone_.bot);
  // Nobody else can ask for the figures.
  if (std::ranges::any_of(bot_.config().users, &User::is_operator))
    co_await sum_what_is_due(environment_, store_, everyone_.bot);
}

Task<> Upkeep::settle_lists() { return settle_rested_marks(environment_, store_, everyone_.bot); }

Task<> Upkeep::take_over_open_turns() {
  constexpr std::size_t most_at_once = 256;
  StateReader marks(store_, everyone_, keys::open_prefix);
  while (const StateEntry* mark = co_await marks.next()) {
    while (taken_over_.size() >= most_at_once) {
      has_room_.reset();
      co_await has_room_.wait();
    }
    co_await bot_.door(this_program).locate_turn(keys::open_conversation(everyone_.bot, mark->key));
  }
}

void Upkeep::take_over(const Scope& conversation) {
  if (bot_.is_winding_down() || damaged_.contains(conversation) || !taken_over_.insert(conversation).second) return;
  const Door door = bot_.door(this_program);
  door.detach([this, conversation, door]() -> Task<> {
    const std::optional<Outcome> outcome = co_await door.resume({conversation.owner, conversation.conversation});
    taken_over_.erase(conversation);
    has_room_.set();
    if (!outcome || !outcome->error || outcome->error->code() != Errc::store_unreadable) co_return;
    damaged_.insert(conversation);
    environment_.log(LogLevel::error, fmt::format("cannot finish the open turn of {}: {}", describe(conversation),
                                                  loggable(*outcome->error)));
  });
}

Task<> Upkeep::request_scrub() {
  co_await note_scrub_due(environment_, store_, everyone_.bot);
  scrub_requested_.set();
}

Task<> Upkeep::keep_scrubbing() {
  constexpr Duration shortest_pause = std::chrono::seconds(1);
  constexpr Duration longest_pause = std::chrono::days(1);
  for (;;) {
    scrub_requested_.reset();
    const Time start = environment_.clock().now();
    const std::optional<Error> failure = co_await attempt(scrub_if_due());
    if (failure && failure->code() != Errc::cancelled) {
      environment_.log(LogLevel::warning,
                       fmt::format("erased text is still in the store's files: {}", failure->what()));
      scrub_requested_.set();
    }
    const Duration took = environment_.clock().now() - start;
    co_await environment_.clock().sleep(std::clamp(10 * took, (failure ? 30 : 1) * shortest_pause, longest_pause));
    co_await scrub_requested_.wait();
  }
}

Task<> Upkeep::scrub_if_due() {
  const std::optional<std::string> mark = co_await store_.read_state(everyone_, keys::scrub_due);
  if (!mark) co_return;
  co_await store_.scrub();
  // A mark that was written meanwhile stays.
  const std::vector<StateWrite> done{{everyone_, keys::scrub_due, std::nullopt, StateWrite::Expected{mark}}};
  co_await store_.write_state(done);
}

}  // namespace confab
