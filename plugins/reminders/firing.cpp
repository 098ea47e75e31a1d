#include "firing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/async.hpp>

#include "when.hpp"

namespace confab::reminders {

void Round::mark_if_late(Post& post, Time due, const std::string& zone) const {
  if (!is_late(due)) return;
  post.heading = fmt::format("Late: this was due on {}.", local_words(due, zone));
  post.prompt += fmt::format("\n\n({})", post.heading);
}

Task<> keep_firing(Host& host, Signal& changed, std::function<Task<std::optional<Time>>(Round)> fire_due) {
  // The time of day can jump, and another node can set a reminder.
  constexpr Duration longest_wait = std::chrono::seconds(30);
  Clock& clock = host.environment().clock();
  for (const Time started = clock.now();;) {
    host.check_in_charge();
    changed.reset();
    const std::optional<Time> next = co_await fire_due({started, clock.now()});
    const Duration wait = next ? std::clamp(*next - clock.now(), Duration(0), longest_wait) : longest_wait;
    co_await within(host.environment(), wait, [&changed] { return changed.wait(); });
  }
}

}  // namespace confab::reminders
