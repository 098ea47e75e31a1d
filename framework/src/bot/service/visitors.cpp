#include "bot/service/visitors.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "base/time.hpp"
#include "bot/service/visitor_tokens.hpp"
#include "engine/api/engine.hpp"
#include "log/transcript/visitor_keys.hpp"

namespace confab {
namespace {

/// Read each time, so that all nodes agree, after an erasure of the bot too. Empty if there is none and may be none.
Task<Secret> visitors_secret(Door bot, bool makes_one) {
  if (const Secret& given = visitor_rules(bot).secret; !given.empty()) co_return given;
  Store& store = bot.engine().store();
  const Scope scope{.bot = bot.config().name};
  for (;;) {
    if (const auto kept = co_await store.read_state(scope, keys::visitors_secret))
      co_return Secret(parse_json(*kept).get<std::string>());
    if (!makes_one) co_return Secret();
    const std::vector<StateWrite> first{
        {scope, keys::visitors_secret, dump_json(random_secret_text(bot.environment())), StateWrite::Expected{}}};
    co_await store.write_state(first);
  }
}

}  // namespace

Caller as_visitor(std::string bot, std::string id) {
  return {.user = std::move(id), .trust = Caller::Trust::visitor, .bots = {std::move(bot)}};
}

const VisitorRules& visitor_rules(const Door& bot) {
  if (!bot.config().visitors) throw Error(Errc::not_found, "this bot takes no visitors");
  return *bot.config().visitors;
}

Task<std::string> mint_visitor(Door bot) {
  const Secret secret = co_await visitors_secret(bot, true);
  co_return make_own_token(bot.environment(), secret, bot.config().name);
}

Task<std::string> identify_visitor(Door bot, std::string token) {
  const VisitorRules& rules = visitor_rules(bot);
  if (token.empty()) throw Error(Errc::unauthorized, "send a visitor's token as `Authorization: Bearer TOKEN`");
  if (!is_own_token(token)) {
    if (rules.site_secret.empty())
      throw Error(Errc::unauthorized, "that is no visitor's token; a site's own needs `visitors.site_secret`");
    co_return holder_of_site_token(token, rules.site_secret, bot.config().name, bot.environment().clock().now());
  }
  if (!rules.admits_anonymous) throw Error(Errc::unauthorized, "sign in on the site to chat");
  const Secret secret = co_await visitors_secret(bot, false);
  std::optional<std::string> id;
  if (!secret.empty()) id = holder_of_own_token(token, secret, bot.config().name);
  if (!id) throw Error(Errc::unauthorized, "that identity is not known here; ask for a new one");
  co_return std::move(*id);
}

Task<bool> count_visitor_message(Door bot) {
  Store& store = bot.engine().store();
  const Scope scope{.bot = bot.config().name};
  const std::string today = format_time(bot.environment().clock().now()).substr(0, 10);
  for (;;) {
    std::optional<std::string> before = co_await store.read_state(scope, keys::visitors_messages);
    Json tally = before ? parse_json(*before) : Json::object();
    // A node whose clock is behind must not begin yesterday anew.
    if (tally.value("day", "") < today) tally = {{"day", today}, {"count", 0}};
    const auto count = tally.value<std::int64_t>("count", 0);
    if (count >= visitor_rules(bot).messages_per_day) co_return false;
    tally["count"] = count + 1;
    const std::vector<StateWrite> counted{
        {scope, keys::visitors_messages, dump_json(tally), StateWrite::Expected{std::move(before)}}};
    if (co_await store.write_state(counted)) co_return true;
  }
}

bool may_show_drafts(const Door& bot) {
  return std::ranges::all_of(bot.engine().assembly().after_receive, [&bot](const auto& hook) {
    return std::ranges::any_of(bot.config().plugins, [&hook](const PluginConfig& plugin) {
      return plugin.type->name == hook.plugin->name && plugin.type->keeps_reply_text;
    });
  });
}

}  // namespace confab
