#include "bot/service/visitors.hpp"

#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "base/time.hpp"
#include "bot/service/visitor_tokens.hpp"
#include "engine/api/engine.hpp"

namespace confab {
namespace {

/// In the bot's scope: how many messages visitors have sent today.
constexpr const char* visitors_tally_key = "visitors/messages";

}  // namespace

Caller as_visitor(std::string bot, std::string id) {
  return {.user = std::move(id), .trust = Caller::Trust::visitor, .bots = {std::move(bot)}};
}

const VisitorRules& visitor_rules(const Door& bot) {
  if (!bot.config().visitors) throw Error(Errc::not_found, "this bot takes no visitors");
  return *bot.config().visitors;
}

std::string mint_visitor(const Door& bot) {
  return make_own_token(bot.environment(), visitor_rules(bot).secret, bot.config().name);
}

std::string identify_visitor(const Door& bot, std::string_view token) {
  const VisitorRules& rules = visitor_rules(bot);
  if (token.empty()) throw Error(Errc::unauthorized, "send a visitor's token as `Authorization: Bearer TOKEN`");
  if (!is_own_token(token)) {
    if (rules.site_secret.empty())
      throw Error(Errc::unauthorized, "that is no visitor's token; a site's own needs `visitors.site_secret`");
    return holder_of_site_token(token, rules.site_secret, bot.config().name, bot.environment().clock().now());
  }
  if (!rules.admits_anonymous) throw Error(Errc::unauthorized, "sign in on the site to chat");
  std::optional<std::string> id = holder_of_own_token(token, rules.secret, bot.config().name);
  if (!id) throw Error(Errc::unauthorized, "that identity is not known here; ask for a new one");
  return std::move(*id);
}

Task<bool> count_visitor_message(Door bot) {
  Store& store = bot.engine().store();
  const Scope scope{.bot = bot.config().name};
  const std::string today = format_time(bot.environment().clock().now()).substr(0, 10);
  for (;;) {
    std::optional<std::string> before = co_await store.read_state(scope, visitors_tally_key);
    Json tally = before ? parse_json(*before) : Json::object();
    // A node whose clock is behind must not begin yesterday anew.
    if (tally.value("day", "") < today) tally = {{"day", today}, {"count", 0}};
    const auto count = tally.value<std::int64_t>("count", 0);
    if (count >= visitor_rules(bot).messages_per_day) co_return false;
    tally["count"] = count + 1;
    const std::vector<StateWrite> counted{
        {scope, visitors_tally_key, dump_json(tally), StateWrite::Expected{std::move(before)}}};
    if (co_await store.write_state(counted)) co_return true;
  }
}

}  // namespace confab
