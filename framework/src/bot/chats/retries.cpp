#include "bot/chats/retries.hpp"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "engine/api/engine.hpp"
#include "log/transcript/turn_view.hpp"

namespace confab::chats {

Task<std::optional<openai::Response>> take_recovered(const Door& door, const ChatIndex& index, const Alignment& found,
                                                     const TurnSettings& settings) {
  // Later, the same words are a new question.
  constexpr Duration retried_within = std::chrono::minutes(15);
  const Scope& scope = found.conversation;
  std::optional<openai::Response> taken;
  // Its own client is still waiting for it. Of a turn that is held elsewhere, only its end tells.
  if (const std::shared_ptr<Progress> running = door.running_turn(scope);
      running && !found.next->recovered && last_of<Recovery>(running->records) == nullptr)
    co_return taken;

  Engine& bot = door.engine();
  const auto take = [&](const Engine::Held&) -> Task<> {
    ExchangeReader reader(bot.store(), scope);
    const std::optional<Exchange> last = co_await reader.next();
    const Time now = bot.environment().clock().now();
    if (!last || last->start != found.next->start || last->state != Exchange::State::completed || last->reply.empty())
      co_return;
    if (!last->recovered || *last->recovered + retried_within < now || last->response == 0) co_return;
    // A reply is listed once a client has had it.
    const std::vector<ChatIndex::Place> given = co_await index.find(last->reply_words());
    const auto is_it = [&](const ChatIndex::Place& one) {
      return one.conversation == scope && one.seq == last->last_text;
    };
    if (std::ranges::any_of(given, is_it)) co_return;

    openai::Response response(scope, last->response);
    co_await response.read(door);
    if (response.settings.output != settings.output || settings.required_call) co_return;
    std::vector<StateWrite> writes;
    index.list(last->reply_words(), {scope, last->last_text}, now, writes);
    co_await bot.store().write_state(writes);
    taken.emplace(std::move(response));
  };
  co_await bot.prepare(scope, take);
  co_return taken;
}

}  // namespace confab::chats
