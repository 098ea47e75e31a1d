#include "simulation/chat_ui.hpp"

#include <algorithm>
#include <confab/async.hpp>
#include <utility>

#include "base/strings.hpp"
#include "bot/chats/exchange.hpp"
#include "bot/chats/keeping.hpp"
#include "engine/api/engine.hpp"
#include "log/conversations/end_users.hpp"
#include "log/conversations/named_scopes.hpp"
#include "log/transcript/checkpoint.hpp"

namespace confab::simulation {
namespace {

constexpr const char* ui_owner = "di";
constexpr const char* ui_person = "someone";

}  // namespace

ChatUi::ChatUi(World& world, const Scenario& scenario) : world_(world), scenario_(scenario) {
  const auto first = std::ranges::find(scenario.errands, scenario.conversations.size(), &Errand::conversation);
  next_ = static_cast<std::size_t>(first - scenario.errands.begin());
  for (std::size_t left = scenario.has_chat_ui ? world.dice.below(4) : 0; left > 0; --left)
    on_screen_.push_back({fmt::format("Old message {}.", left), fmt::format("Old reply {}.", left)});
}

Task<> ChatUi::talk(BotService& bot) {
  const Door door = bot.door({.user = ui_owner});
  const bool must_finish = world_.is_healed();
  for (int failures = 0; next_ < scenario_.errands.size() && world_.is_alive();) {
    const Errand& errand = scenario_.errands[next_];
    std::optional<std::string> reply = co_await ask(door, (is_wrapped_ ? "<context/>\n" : "") + errand.text);
    if (!world_.is_alive()) co_return;
    if (reply) {
      failures = 0;
      show(errand, std::move(*reply));
    } else if (++failures == (must_finish ? 10 : 2)) {
      if (must_finish) world_.fail(5, "the chat UI got no answer to message {}", errand.number);
      co_return;
    }
  }
}

Task<std::optional<std::string>> ChatUi::ask(Door door, std::string text) {
  world_.note("the chat UI sends {} after {} exchanges", text, on_screen_.size());
  openai::TurnRequest request{
      .bot = "bot", .settings = {.end_user = ui_person}, .metadata = "{}", .streams = true, .is_stored = true};
  const auto add = [&request](Role role, const std::string& words) {
    request.input.items.emplace_back(MessageFields{.role = role, .parts = {Text{words}}});
  };
  for (const Shown& each : on_screen_) {
    add(Role::user, each.prompt);
    add(Role::assistant, each.reply);
  }
  add(Role::user, text);

  std::optional<std::string> reply;
  const auto complete = [&]() -> Task<> {
    openai::Doors doors{door};
    openai::Started started = co_await chats::start_chat(std::move(doors), std::move(request));
    world_.risk_crash();
    if (started.live) {
      co_await started.live->ended.wait();
      started.response.add(*started.live);
    } else if (world_.is_alive()) {
      world_.count("retries that got a recovered reply");
    }
    if (started.response.status() != "completed") co_return;
    reply.emplace();
    for (const openai::Item& item : started.response.output) *reply += item.text + "\n\n";
  };
  if (const std::optional<Error> failure = co_await attempt(complete()))
    world_.note("the chat UI is told: {}", failure->what());
  co_return reply;
}

void ChatUi::show(const Errand& errand, std::string reply) {
  Dice& dice = world_.dice;
  world_.count("kept turns");
  if (dice.percent(25)) reply.resize(std::min(reply.size(), reply.find(':') + 1));
  answered_.push_back({errand.text, reply});
  if (dice.percent(15)) return world_.count("regenerations");
  on_screen_.push_back(answered_.back());
  ++next_;
  is_wrapped_ = dice.percent(25);
  // The next message is then an edit of an earlier one.
  if (dice.percent(20)) on_screen_.resize(dice.below(on_screen_.size()));
}

Task<> ChatUi::audit(Store& store) const {
  std::vector<chats::Exchange> standing;
  NamedScopeReader scopes(store, {"bot", ui_owner});
  while (const std::optional<Scope> scope = co_await scopes.next()) {
    if (scope->conversation.empty()) continue;
    if (co_await is_draft(store, *scope)) continue;
    const std::string person = co_await end_user_of(store, *scope);
    chats::ExchangeReader reader(store, *scope);
    std::size_t later = scenario_.errands.size();
    while (std::optional<chats::Exchange> exchange = co_await reader.next()) {
      if (person != end_user_named(ui_person)) world_.fail(1, "{} is not its end user's", scope->conversation);
      const std::optional<std::size_t> number = errand_in(exchange->prompt);
      if (number && *number >= std::exchange(later, *number))
        world_.fail(4, "{} has message {} twice, or out of order", scope->conversation, *number);
      standing.push_back(std::move(*exchange));
    }
  }
  for (const Shown& shown : answered_) {
    const auto is_it = [&shown](const chats::Exchange& one) {
      return one.prompt.ends_with(shown.prompt) && one.reply.starts_with(chats::without_white_space(shown.reply));
    };
    if (std::ranges::none_of(standing, is_it))
      world_.fail(1, "the chat UI was shown \"{}\", which stands in no chat", shown.reply);
  }
}

}  // namespace confab::simulation
