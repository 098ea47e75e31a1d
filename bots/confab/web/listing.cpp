#include <map>
#include <nlohmann/json.hpp>

#include "base/strings.hpp"
#include "base/time.hpp"
#include "bot/service/kept_items.hpp"
#include "web/choices.hpp"
#include "web/half_words.hpp"
#include "web/handlers.hpp"
#include "web/headings.hpp"
#include "web/overseeing.hpp"
#include "web/request.hpp"

namespace confab::web {

Task<> get_bots(serve::Call& call) {
  Json result{{"user", call.caller().user}, {"bots", Json::array()}};
  for (const Door& bot : call.bots()) {
    const bool is_admin = call.caller().is_admin(bot.config());
    Json commands = Json::array();
    for (const Command* command : bot.commands()) {
      commands.push_back({{"name", command->name}, {"argument", command->argument}, {"help", command->help}});
    }
    result["bots"].push_back({{"name", bot.config().name},
                              {"admin", is_admin},
                              {"operator", call.caller().is_operator(bot.config())},
                              {"commands", std::move(commands)}});
    result["bots"].back()["memory"] = has_kept_lists(bot);
    add_bot_choices(bot, result["bots"].back());
  }
  co_await call.respond(200, result);
}

Task<> get_conversations(serve::Call& call) {
  const bool wants_all = is_switched_on(call, "all") && !call.query("user");
  OperatorAct act{.action = "listed", .detail = "conversations", .only_reads = true};
  if (wants_all) co_await open_desk(call, act);
  const Door bot = call.bot(call.parameter("bot"));
  const ConversationPage page = co_await bot.page(bot.own(), cursor_in_query(call), page_size(call));
  Json result{{"conversations", Json::array()}, {"next", cursor_as_json(page.next)}};
  for (const ConversationInfo& info : page.conversations) {
    result["conversations"].push_back(heading_as_json(info));
    act.people.push_back(info.scope.owner);
  }
  if (wants_all && !act.people.empty()) co_await open_desk(call, std::move(act));
  co_await call.respond(200, result);
}

Task<> patch_conversation(serve::Call& call) {
  const Place place(call);
  const Json body = co_await call.json();
  refuse_other_fields(body, {"title", "pinned"});
  Labels labels{.title = text_field(body, "title")};
  if (body.contains("pinned") && !body["pinned"].is_boolean()) throw bad_field("pinned", "must be true or false");
  if (body.contains("pinned")) labels.is_pinned = body["pinned"].get<bool>();
  if (!labels.title && !labels.is_pinned) throw bad_field("title", "or `pinned` is required");
  co_await place.bot.label(place.scope, std::move(labels));
  const Json heading = heading_as_json(co_await place.bot.heading(place.scope));
  co_await call.respond(200, heading);
}

Task<> get_conversation(serve::Call& call) {
  const Place place(call);
  Json heading = heading_as_json(co_await place.bot.heading(place.scope));
  co_await add_conversation_choices(place, heading);
  co_await call.respond(200, heading);
}

Task<> get_search(serve::Call& call) {
  const bool is_of_everyone = !call.query("user") && is_switched_on(call, "all");
  OperatorAct act{.action = "searched", .only_reads = true};
  if (is_of_everyone) co_await open_desk(call, act);
  if (is_of_everyone && call.query("conversation")) throw bad_field("conversation", "needs `user` in place of `all`");
  const Door bot = call.bot(call.parameter("bot"));
  const Scope within = bot.own(call.query("conversation").value_or(""));
  const SearchQuery query{.text = call.query("q").value_or(""),
                          .match = is_switched_on(call, "any") ? Match::any : Match::all,
                          .limit = page_size(call)};
  if (is_blank(query.text)) throw bad_field("q", "must hold the words to find");

  std::map<Scope, std::string> titles;
  Json result{{"hits", Json::array()}};
  const bool takes_halves = is_switched_on(call, "partial");
  std::vector<Hit> hits = co_await bot.search({within}, query);
  if (hits.empty() && takes_halves) {
    hits = co_await find_half_words(bot, within, query);
    result["partial"] = true;
  }
  for (const Hit& hit : hits) {
    const auto [title, is_new] = titles.try_emplace(hit.conversation);
    if (is_new) title->second = co_await bot.title(hit.conversation);
    result["hits"].push_back({{"conversation", hit.conversation.conversation},
                              {"user", hit.conversation.owner},
                              {"title", title->second},
                              {"turn", hit.turn},
                              {"seq", hit.seq},
                              {"time", format_time(hit.time)},
                              {"role", to_string(hit.role)},
                              {"excerpt", hit.excerpt}});
    if (!hit.file.empty()) result["hits"].back().update({{"file", hit.file}, {"place", hit.place}});
    act.people.push_back(hit.conversation.owner);
  }
  if (is_of_everyone && !hits.empty()) co_await open_desk(call, std::move(act));
  co_await call.respond(200, result);
}

}  // namespace confab::web
