#include "web/memory_routes.hpp"

#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "base/strings.hpp"
#include "base/time.hpp"
#include "bot/service/kept_items.hpp"
#include "bot/service/turn_sources.hpp"
#include "web/request.hpp"
#include "web/target.hpp"

namespace confab::web {
namespace {

const char* name_of_kind(SourceView::Kind kind) {
  if (kind == SourceView::Kind::fact) return "fact";
  if (kind == SourceView::Kind::message) return "message";
  return kind == SourceView::Kind::file ? "file" : "document";
}

/// `reader` is the id whose conversations the caller can open.
Json source_as_json(const SourceView& source, const std::string& reader) {
  Json json{{"kind", name_of_kind(source.kind)}, {"gone", source.is_gone}};
  if (source.is_gone) return json;
  json["text"] = source.text;
  if (source.time != Time()) json["time"] = format_time(source.time);
  if (!source.file.empty()) json["file"] = source.file;
  if (!source.place.empty()) json["place"] = source.place;
  if (source.conversation) {
    if (source.conversation->owner != reader) json["user"] = source.conversation->owner;
    json.update({{"conversation", source.conversation->conversation},
                 {"title", source.title},
                 {"turn", source.turn},
                 {"seq", source.seq},
                 {"role", to_string(source.role)}});
  }
  for (const auto& [label, before, quoted, after] : source.surroundings)
    json["surroundings"].push_back({{"label", label}, {"before", before}, {"quoted", quoted}, {"after", after}});
  return json;
}

/// The turn that the path names. With `time`, it must be the one that the caller saw.
Task<std::uint64_t> turn_with_sources(const serve::Call& call, const Place& place) {
  const std::uint64_t turn = read_number("turn", call.parameter("turn"), 1);
  co_await place.bot.require(place.scope);
  if (!co_await is_standing_turn(place, {turn, call.query("time")})) throw stale_target();
  co_return turn;
}

Task<> get_turn_sources(serve::Call& call) {
  const Place place(call);
  const std::uint64_t turn = co_await turn_with_sources(call, place);
  Json result{{"sources", Json::array()}};
  for (const SourceView& source : co_await read_turn_sources(place.bot, place.scope, turn))
    result["sources"].push_back(source_as_json(source, place.scope.owner));
  co_await call.respond(200, result);
}

Task<> get_turn_source(serve::Call& call) {
  const Place place(call);
  const std::size_t index = read_number("index", call.parameter("index"), 0);
  const std::uint64_t turn = co_await turn_with_sources(call, place);
  const Json result = source_as_json(co_await open_turn_source(place.bot, place.scope, turn, index), place.scope.owner);
  co_await call.respond(200, result);
}

Task<Json> kept_item_as_json(const Door& bot, const Scope& owner, const KeptItem& item) {
  constexpr std::size_t shown_source_bytes = 200;
  Json json{{"id", item.id},
            {"version", version_of(item)},
            {"text", item.text},
            {"detail", item.detail},
            {"time", item.made ? Json(format_time(*item.made)) : Json()},
            {"goes_with_source", item.goes_with_source},
            {"source", nullptr}};
  if (const std::optional<QuoteSource> origin = item.source) {
    SourceView source = co_await read_origin(bot, owner, *origin, false);
    source.text = abbreviated(source.text, shown_source_bytes);
    json["source"] = source_as_json(source, owner.owner);
  }
  co_return json;
}

Task<> get_memory(serve::Call& call) {
  const Door bot = call.bot(call.parameter("bot"));
  const Scope owner = bot.own();
  Json result{{"lists", Json::array()}};
  for (const KeptView& view : co_await read_kept(bot, owner)) {
    const KeptList& list = *view.list;
    Json json{{"name", list.name},
              {"title", list.title.empty() ? list.name : list.title},
              {"correct", list.correct && !bot.caller().oversees},
              {"remove", list.remove ? Json{{"label", list.remove_label}, {"effect", list.remove_effect}} : Json()},
              {"items", Json::array()}};
    if (view.fault) json["fault"] = view.fault->what();
    for (const KeptItem& item : view.items) {
      Json one = co_await kept_item_as_json(bot, owner, item);
      json["items"].push_back(std::move(one));
    }
    result["lists"].push_back(std::move(json));
  }
  co_await call.respond(200, result);
}

KeptTarget named_item(const serve::Call& call, std::optional<std::string> version) {
  return {call.parameter("list"), call.parameter("item"), std::move(version)};
}

Task<> get_item_source(serve::Call& call) {
  const Door bot = call.bot(call.parameter("bot"));
  const Scope owner = bot.own();
  const KeptItem item = co_await find_kept(bot, owner, named_item(call, call.query("version")));
  if (!item.source) throw Error(Errc::not_found, "that came from no message");
  const Json result = source_as_json(co_await read_origin(bot, owner, *item.source, true), owner.owner);
  co_await call.respond(200, result);
}

Task<> post_item_correction(serve::Call& call) {
  const Door bot = call.bot(call.parameter("bot"));
  const Json body = co_await call.json();
  refuse_other_fields(body, {"text", "version"});
  co_await correct_kept(bot, bot.own(), named_item(call, text_field(body, "version")), required_text(body, "text"));
  const Json result{{"corrected", true}};
  co_await call.respond(200, result);
}

Task<> delete_kept_item(serve::Call& call) {
  const Door bot = call.bot(call.parameter("bot"));
  co_await remove_kept(bot, bot.own(), named_item(call, call.query("version")));
  const Json result{{"deleted", true}};
  co_await call.respond(200, result);
}

Json texts_of_facts(const std::vector<DeletionPreview::Fact>& facts) {
  Json texts = Json::array();
  for (const DeletionPreview::Fact& fact : facts) texts.push_back(fact.text);
  return texts;
}

Task<> get_deletion(serve::Call& call) {
  const Place place(call);
  const DeletionOutlook outlook = co_await foresee_deletion(place.bot, place.scope);
  const DeletionPreview& preview = outlook.preview;
  Json others = Json::array();
  for (const ErasedConversation& erased : preview.conversations) {
    if (erased.scope == place.scope) continue;
    std::string title;
    try {
      title = co_await place.bot.title(erased.scope);
    } catch (const Error& error) {
      if (error.code() != Errc::store_unreadable) throw;
    }
    others.push_back(
        {{"id", erased.scope.conversation}, {"title", title}, {"turns", erased.turns ? Json(*erased.turns) : Json()}});
  }
  Json items = Json::array();
  for (const KeptView& view : outlook.staying) {
    for (const KeptItem& item : view.items)
      items.push_back({{"list", view.list->name}, {"title", view.list->title}, {"id", item.id}, {"text", item.text}});
  }
  const Json result{{"goes",
                     {{"conversations", std::move(others)},
                      {"facts", texts_of_facts(preview.erased_facts)},
                      {"files", preview.erased_files},
                      {"remote_copies", preview.remote_copies}}},
                    {"stays", {{"items", std::move(items)}, {"files", preview.staying_files}}},
                    {"returns", {{"facts", texts_of_facts(preview.returning_facts)}}}};
  co_await call.respond(200, result);
}

}  // namespace

void add_memory_routes(serve::Routes& routes) {
  const std::string memory = "/confab/bots/{bot}/memory";
  const std::string conversation = "/confab/bots/{bot}/conversations/{conversation}";
  routes.add("GET", memory, get_memory);
  routes.add("POST", memory + "/{list}/{item}", post_item_correction);
  routes.add("DELETE", memory + "/{list}/{item}", delete_kept_item);
  routes.add("GET", memory + "/{list}/{item}/source", get_item_source);
  routes.add("GET", conversation + "/turns/{turn}/sources", get_turn_sources);
  routes.add("GET", conversation + "/turns/{turn}/sources/{index}", get_turn_source);
  routes.add("GET", conversation + "/deletion", get_deletion);
}

}  // namespace confab::web
