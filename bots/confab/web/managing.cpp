
#include <nlohmann/json.hpp>

#include "serve/deleting.hpp"
#include "serve/relay.hpp"
#include "web/handlers.hpp"
#include "web/request.hpp"
#include "web/target.hpp"

namespace confab::web {

Task<> post_stop(serve::Call& call) {
  const Place place(call);
  if (!(co_await call.json()).empty()) throw bad_field("turn", "goes in the query; this route takes no body");
  const std::optional<std::uint64_t> turn = turn_in_query(call, "turn");
  co_await place.bot.require(place.scope);
  const bool stopped = co_await serve::stop_turn(call, place.scope, turn);
  const Json result{{"stopped", stopped}};
  co_await call.respond(200, result);
}

Task<> post_fork(serve::Call& call) {
  const Place place(call);
  const Json body = co_await call.json();
  refuse_other_fields(body, {"id", "turn", "time"});
  const Scope target = place.bot.own(required_text(body, "id"));
  std::optional<std::uint64_t> turn;
  if (body.contains("turn")) turn = read_number("turn", dump_json(body["turn"]), 1);
  if (!co_await is_standing_turn(place, Target::in_body(body))) throw stale_target();

  const std::uint64_t last = co_await place.bot.fork(place.scope, target, turn);
  const Json result{{"id", target.conversation}, {"turn", last}};
  co_await call.respond(200, result);
}

Task<> delete_conversation(serve::Call& call) {
  const Place place(call);
  const Target target = Target::in_query(call);
  const std::optional<Error> unreadable = co_await attempt(place.bot.require(place.scope));
  const bool is_unknown = unreadable && unreadable->code() == Errc::not_found;
  if (!is_unknown && !co_await is_last_turn(place, target)) throw stale_target();
  if (!is_unknown) {
    co_await serve::delete_history(call, place.scope);
  } else if (!co_await serve::finish_deleting(place.bot, place.scope)) {
    throw Error(*unreadable);
  }
  const Json result{{"deleted", true}, {"remote_remaining", 0}};
  co_await call.respond(200, result);
}

}  // namespace confab::web
