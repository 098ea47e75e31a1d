#include "history/claiming.hpp"

#include <algorithm>

#include "history/conversations.hpp"

namespace confab {
namespace {

Task<> change_under_claim(Environment& environment, Store& store, Scope conversation, std::function<Task<>()> change) {
  constexpr Duration longest_pause(200);
  std::unique_ptr<Claim> claim;
  {
    const Alarm slow(environment.clock(), std::chrono::seconds(1), [&] {
      environment.log(LogLevel::notice, "waiting for the turn that is running in " + describe(conversation));
    });
    for (Duration pause(5);; pause = std::min(2 * pause, longest_pause)) {
      claim = co_await store.claim(conversation, {});
      if (claim) break;
      co_await environment.clock().sleep(pause);
    }
  }
  co_await change();
}

}  // namespace

Exclusively by_claiming(Environment& environment, Store& store) {
  return [&environment, &store](const Scope& conversation, std::function<Task<>()> change) {
    return change_under_claim(environment, store, conversation, std::move(change));
  };
}

}  // namespace confab
