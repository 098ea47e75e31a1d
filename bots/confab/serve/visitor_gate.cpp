#include "serve/visitor_gate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "bot/service/visitors.hpp"
#include "io/server/access.hpp"
#include "serve/cors.hpp"
#include "serve/url_text.hpp"

namespace confab::serve {

BotService* VisitorGate::find_bot(const server::IncomingRequest& request) const {
  std::string name;
  try {
    name = decode_path(request.path).at(std::ranges::count(visitors_path, '/'));
  } catch (const HttpError&) {
    return nullptr;
  }
  const auto bot = std::ranges::find_if(
      node_.bots(), [&name](const BotService& one) { return one.config().name == name && one.config().visitors; });
  return bot != node_.bots().end() ? &*bot : nullptr;
}

Door VisitorGate::enter(const server::IncomingRequest& request) const {
  BotService* bot = find_bot(request);
  if (bot == nullptr)
    throw HttpError(404, "not_found", "no bot of that name takes visitors; see `visitors` in its file");
  // A browser names no origin when it loads a script or reads from its own, and nor does a node that relays.
  const bool needs_no_origin = !request.header("origin") && (request.method == "GET" || request.method == "HEAD");
  if (!is_from_one_of(request, bot->config().visitors->origins) && !needs_no_origin)
    throw HttpError(403, "origin_not_allowed", "this site is not listed under `visitors.origins` in the bot's file");
  return bot->door(as_visitor(bot->config().name));
}

Caller VisitorGate::admit(const Door& bot, const server::IncomingRequest& request) {
  std::string id;
  try {
    id = identify_visitor(bot, server::bearer_key(request).value_or(""));
  } catch (const Error& error) {
    if (error.code() != Errc::unauthorized) throw;
    throw HttpError(401, "invalid_token", error.what());
  }
  const std::size_t per_minute = visitor_rules(bot).messages_per_minute;
  RateLimit& rate = request.method == "POST" ? writes_.try_emplace(per_minute, per_minute).first->second : reads_;
  const std::string& name = bot.config().name;
  if (const auto delay = rate.admit(fmt::format("{:?}{}", name, id), node_.environment().clock().now())) {
    const auto seconds = std::chrono::ceil<std::chrono::seconds>(*delay).count();
    HttpError refusal(429, "rate_limit_exceeded", fmt::format("that was too fast; try again in {} s", seconds));
    refusal.headers.emplace_back("Retry-After", std::to_string(seconds));
    throw HttpError(refusal);
  }
  return as_visitor(name, std::move(id));
}

void check_visitors_body(const Door& bot, std::uint64_t bytes) {
  constexpr std::size_t longest_escape = 6;
  constexpr std::size_t other_fields_bytes = 256;
  if (bytes > visitor_rules(bot).max_message_bytes * longest_escape + other_fields_bytes)
    throw too_long_for_visitor(bot);
}

HttpError too_long_for_visitor(const Door& bot) {
  return {413, "too_large",
          fmt::format("a message may have {} bytes; send a shorter one", visitor_rules(bot).max_message_bytes)};
}

HttpError failure_for_visitor() { return {503, "unavailable", "the chat cannot answer just now; try again later"}; }

}  // namespace confab::serve
