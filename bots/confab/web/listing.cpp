#include <boost/algorithm/hex.hpp>
#include <map>
#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "base/time.hpp"
#include "web/half_words.hpp"
#include "web/handlers.hpp"
#include "web/request.hpp"

namespace confab::web {
namespace {

ListCursor read_cursor(const std::string& text) {
  try {
    const Json fields = parse_json(boost::algorithm::unhex(text));
    ListCursor cursor{fields.at(0), fields.at(1), {fields.at(2), fields.at(3)}};
    if (cursor.after.size() <= limits::id_bytes) return cursor;
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): refused below.
  }
  throw bad_field("cursor", "must be the `next` of an earlier page");
}

std::string cursor_text(const ListCursor& cursor) {
  return boost::algorithm::hex_lower(
      dump_json(Json::array({cursor.after, cursor.through, cursor.rank.first, cursor.rank.second})));
}

const char* status_of(const ConversationInfo& info) {
  if (info.is_damaged) return "damaged";
  if (info.has_open_turn) return "open";
  return info.is_parked ? "awaiting_approval" : "idle";
}

Json heading_as_json(const ConversationInfo& info) {
  return {{"id", info.scope.conversation}, {"title", info.title},
          {"turns", info.turns},           {"updated", info.turns > 0 ? Json(format_time(info.updated)) : Json()},
          {"status", status_of(info)},     {"fork", info.is_fork}};
}

}  // namespace

Task<> get_bots(serve::Call& call) {
  Json result{{"user", call.caller().user}, {"bots", Json::array()}};
  for (const Door& bot : call.bots()) {
    const bool is_admin = call.caller().is_admin(bot.config());
    Json commands = Json::array();
    for (const Command* command : bot.commands()) {
      commands.push_back({{"name", command->name}, {"argument", command->argument}, {"help", command->help}});
    }
    result["bots"].push_back({{"name", bot.config().name}, {"admin", is_admin}, {"commands", std::move(commands)}});
  }
  co_await call.respond(200, result);
}

Task<> get_conversations(serve::Call& call) {
  const Door bot = call.bot(call.parameter("bot"));
  const std::size_t limit = page_size(call);
  const std::optional<std::string> cursor = call.query("cursor");
  const ConversationPage page = co_await bot.page(bot.own(), cursor ? read_cursor(*cursor) : ListCursor{}, limit);
  Json result{{"conversations", Json::array()}, {"next", page.next ? Json(cursor_text(*page.next)) : Json()}};
  for (const ConversationInfo& info : page.conversations) result["conversations"].push_back(heading_as_json(info));
  co_await call.respond(200, result);
}

Task<> get_conversation(serve::Call& call) {
  const Place place(call);
  const Json heading = heading_as_json(co_await place.bot.heading(place.scope));
  co_await call.respond(200, heading);
}

Task<> get_search(serve::Call& call) {
  const auto bot = call.bot(call.parameter("bot"));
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
                              {"title", title->second},
                              {"turn", hit.turn},
                              {"seq", hit.seq},
                              {"time", format_time(hit.time)},
                              {"role", to_string(hit.role)},
                              {"excerpt", hit.excerpt}});
    if (!hit.file.empty()) result["hits"].back().update({{"file", hit.file}, {"place", hit.place}});
  }
  co_await call.respond(200, result);
}

}  // namespace confab::web
