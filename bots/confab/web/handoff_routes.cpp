#include "web/handoff_routes.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "base/time.hpp"
#include "bot/service/handoff.hpp"
#include "web/overseeing.hpp"
#include "web/request.hpp"

namespace confab::web {
namespace {

Json pause_as_json(const std::optional<PausedConversation>& paused) {
  if (!paused) return {};
  return {{"state", to_string(paused->state)},
          {"since", format_time(paused->since)},
          {"operator", paused->by.empty() ? Json() : Json(paused->by)},
          {"reason", paused->reason}};
}

/// Whether the user has written since an operator last did.
Task<bool> awaits_operator(const Door& bot, const PausedConversation& paused) {
  if (paused.state == Handoff::waiting) co_return true;
  const std::vector<Message> latest = co_await bot.read_messages(paused.scope, 1);
  co_return latest.empty() || !latest.front().fields().by_operator;
}

Task<> get_handoffs(serve::Call& call) {
  OperatorAct act{.action = "listed", .detail = "hand-offs", .only_reads = true};
  const Door bot = co_await open_desk(call, act);
  const PausedPage page = co_await list_pauses(bot, call.query("cursor"), page_size(call));
  Json entries = Json::array();
  for (const PausedConversation& paused : page.conversations) {
    Json entry = pause_as_json(paused);
    entry["user"] = paused.scope.owner;
    entry["conversation"] = paused.scope.conversation;
    // One that is damaged must not hide the others.
    bool is_unanswered = true;
    const auto look = [&]() -> Task<> { is_unanswered = co_await awaits_operator(bot, paused); };
    const std::optional<Error> failure = co_await attempt(look());
    if (failure && failure->code() != Errc::store_unreadable) throw Error(*failure);
    entry["unanswered"] = is_unanswered;
    entries.push_back(std::move(entry));
    act.people.push_back(paused.scope.owner);
  }
  if (!act.people.empty()) co_await open_desk(call, std::move(act));
  const Json result{{"handoffs", std::move(entries)}, {"next", page.next ? Json(*page.next) : Json()}};
  co_await call.respond(200, result);
}

Task<> respond_with_pause(serve::Call& call, const Place& place, Json result) {
  const std::optional<PausedConversation> paused = co_await find_pause(place.bot, place.scope);
  result["handoff"] = pause_as_json(paused);
  co_await call.respond(200, result);
}

Task<> get_handoff(serve::Call& call) {
  const Place place(call);
  co_await place.bot.require(place.scope);
  co_await respond_with_pause(call, place, Json::object());
}

Task<> post_handoff(serve::Call& call) {
  const Place place(call);
  require_operator(place.bot, place.scope.conversation);
  const Json body = co_await call.json();
  refuse_other_fields(body, {"action"});
  const std::string action = required_text(body, "action");
  if (action != "take" && action != "hand_back") throw bad_field("action", "must be take or hand_back");
  const std::uint64_t turn = co_await (action == "take" ? take_over : hand_back)(place.bot, place.scope);
  co_await respond_with_pause(call, place, {{"turn", turn == 0 ? Json() : Json(turn)}});
}

Task<> post_operators_message(serve::Call& call) {
  const Place place(call);
  require_operator(place.bot, place.scope.conversation);
  const Json body = co_await call.json();
  refuse_other_fields(body, {"text", "id"});
  const std::uint64_t turn =
      co_await reply_as_operator(place.bot, place.scope, required_text(body, "text"), text_field(body, "id"));
  co_await respond_with_pause(call, place, {{"turn", turn}});
}

}  // namespace

void add_handoff_routes(serve::Routes& routes) {
  const std::string handoff = "/confab/bots/{bot}/conversations/{conversation}/handoff";
  routes.add("GET", "/confab/bots/{bot}/desk/handoffs", get_handoffs);
  routes.add("GET", handoff, get_handoff);
  routes.add("POST", handoff, post_handoff);
  routes.add("POST", handoff + "/messages", post_operators_message);
}

}  // namespace confab::web
