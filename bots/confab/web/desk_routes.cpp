#include "web/desk_routes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/time.hpp"
#include "bot/service/request_text.hpp"
#include "web/headings.hpp"
#include "web/overseeing.hpp"
#include "web/request.hpp"
#include "web/turn_json.hpp"

namespace confab::web {
namespace {

/// Null if nothing awaits a person there any more.
Task<Json> awaited_in(const Door& bot, const ConversationInfo& info) {
  Json entry;
  co_await bot.read_turns(info.scope, std::nullopt, [&](TurnView last) -> Task<bool> {
    Json calls = Json::array();
    for (const AwaitedCall& awaited : last.awaiting) {
      if (awaited.needs != Approval::none) calls.push_back(awaited_as_json(awaited));
    }
    if (calls.empty()) co_return false;
    entry = {{"conversation", heading_as_json(info)},
             {"turn", last.turn},
             {"time", format_time(last.time)},
             {"asked_by", last.awaiting.front().asked_by},
             {"awaiting", std::move(calls)}};
    co_return false;
  });
  co_return entry;
}

Task<> get_awaited(serve::Call& call) {
  OperatorAct act{.action = "listed", .detail = "approvals", .only_reads = true};
  const Door bot = co_await open_desk(call, act);
  const ConversationPage page = co_await bot.parked_page(cursor_in_query(call), page_size(call));
  Json result{{"approvals", Json::array()}, {"next", cursor_as_json(page.next)}};
  for (const ConversationInfo& info : page.conversations) {
    if (info.is_damaged) continue;
    Json entry;
    try {
      entry = co_await awaited_in(bot, info);
    } catch (const Error& error) {
      // One that is damaged, or has just been erased, must not hide the others.
      if (error.code() != Errc::store_unreadable && error.code() != Errc::not_found) throw;
    }
    if (entry.is_null()) continue;
    result["approvals"].push_back(std::move(entry));
    act.people.push_back(info.scope.owner);
  }
  if (!act.people.empty()) co_await open_desk(call, std::move(act));
  co_await call.respond(200, result);
}

Json act_as_json(const OperatorEntry& entry) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return {{"id", entry.id},
          {"time", format_time(entry.time)},
          {"operator", entry.by},
          {"action", entry.act.action},
          {"user", or_null(entry.act.user)},
          {"conversation", or_null(entry.act.conversation)},
          {"detail", or_null(entry.act.detail)},
          {"people", entry.act.people},
          {"error", or_null(entry.error)},
          {"blanked", entry.is_blanked}};
}

Task<> get_record(serve::Call& call) {
  constexpr std::size_t id_digits = 19;
  const Door bot = call.bot(call.parameter("bot"));
  require_operator(bot);
  const std::size_t limit = page_size(call);
  const std::optional<std::string> cursor = call.query("cursor");
  if (cursor && (cursor->size() != id_digits || cursor->find_first_not_of("0123456789") != std::string::npos))
    throw bad_field("cursor", "must be the `next` of an earlier page");
  std::vector<OperatorEntry> entries = co_await read_acts(bot, cursor, limit + 1);
  Json result{{"entries", Json::array()}, {"next", nullptr}};
  if (entries.size() > limit) {
    entries.pop_back();
    result["next"] = entries.back().id;
  }
  for (const OperatorEntry& entry : entries) result["entries"].push_back(act_as_json(entry));
  co_await call.respond(200, result);
}

/// Null for a part that only a provider understands.
Json sent_part_as_json(const Part& part) {
  if (const auto* text = part.as<Text>()) return {{"type", "text"}, {"text", text->text}};
  if (const auto* note = part.as<Note>()) return {{"type", "note"}, {"from", note->from}, {"text", note->text}};
  if (const auto* reasoning = part.as<Reasoning>()) return {{"type", "reasoning"}, {"text", reasoning->text}};
  if (const auto* image = part.as<Image>()) return {{"type", "image"}, {"media_type", image->media_type}};
  if (const auto* file = part.as<Attachment>()) return {{"type", "file"}, {"name", file->name}};
  if (const auto* call = part.as<ToolCall>())
    return {{"type", "tool_call"}, {"id", call->id}, {"name", call->name}, {"arguments", call->arguments}};
  if (const auto* result = part.as<ToolResult>())
    return {{"type", "tool_result"}, {"id", result->call_id}, {"text", result->text}, {"is_error", result->is_error}};
  return {};
}

Task<> get_request(serve::Call& call) {
  const Place place(call);
  const std::uint64_t turn = read_number("turn", call.parameter("turn"), 1);
  const RebuiltRequest rebuilt = co_await rebuild_request(place.bot, place.scope, turn);
  Json result{{"turn", turn},           {"model", rebuilt.model},    {"system", rebuilt.request.system},
              {"tools", Json::array()}, {"messages", Json::array()}, {"as_sent", nullptr}};
  for (const auto& tool : rebuilt.request.tools) {
    result["tools"].push_back(
        {{"name", tool->name}, {"description", tool->description}, {"parameters", parse_json(tool->parameters)}});
  }
  for (const Message& message : rebuilt.request.messages) {
    Json content = Json::array();
    for (const Part& part : message.parts()) {
      if (Json json = sent_part_as_json(part); !json.is_null()) content.push_back(std::move(json));
    }
    result["messages"].push_back({{"role", to_string(message.role())}, {"content", std::move(content)}});
  }
  if (const auto& same = rebuilt.agreement) {
    result["as_sent"] = {
        {"system", same->system}, {"tools", same->tools}, {"summary", same->summary}, {"messages", same->messages}};
  }
  co_await call.respond(200, result);
}

}  // namespace

void add_desk_routes(serve::Routes& routes) {
  routes.add("GET", "/confab/bots/{bot}/desk/approvals", get_awaited);
  routes.add("GET", "/confab/bots/{bot}/desk/record", get_record);
  routes.add("GET", "/confab/bots/{bot}/conversations/{conversation}/turns/{turn}/request", get_request);
}

}  // namespace confab::web
