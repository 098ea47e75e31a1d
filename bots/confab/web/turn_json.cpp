#include "web/turn_json.hpp"

#include <algorithm>
#include <deque>
#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "base/time.hpp"
#include "web/plain_failures.hpp"

namespace confab::web {
namespace {

constexpr std::size_t shown_result_bytes = 16 * limits::kib;
/// A page ends with the turn that passes this.
constexpr std::size_t page_bytes = 2 * limits::mib;
/// All that the log keeps of a `/deny` is this result, which the approvals plugin gives.
constexpr std::string_view denial = "a person refused to approve this call, so it was not run";

/// Null for a part that only a provider understands.
Json part_as_json(const Part& part) {
  if (const auto* text = part.as<Text>()) {
    Json json{{"type", "text"}, {"text", text->text}};
    if (text->commentary) json["commentary"] = true;
    if (text->transcribed) json["transcribed"] = true;
    return json;
  }
  if (const auto* image = part.as<Image>()) {
    if (!image->url.empty()) return {{"type", "image"}, {"url", image->url}};
    return {{"type", "image"}, {"media_type", image->media_type}};
  }
  if (const auto* file = part.as<Attachment>()) {
    Json json{{"type", "file"}, {"name", file->name}, {"media_type", file->media_type}, {"size", file->size}};
    if (file->pages > 0) json["pages"] = file->pages;
    if (!file->fault.empty()) json["fault"] = file->fault;
    if (file->for_user) json["for_user"] = true;
    return json;
  }
  if (const auto* call = part.as<ToolCall>())
    return {{"type", "tool_call"}, {"id", call->id}, {"name", call->name}, {"arguments", call->arguments}};
  if (const auto* result = part.as<ToolResult>()) {
    Json json{{"type", "tool_result"},
              {"id", result->call_id},
              {"text", excerpt(result->text, shown_result_bytes)},
              {"is_error", result->is_error}};
    if (result->is_error && result->text == denial) json["denied"] = true;
    return json;
  }
  if (const auto* reasoning = part.as<Reasoning>()) return {{"type", "reasoning"}, {"text", reasoning->text}};
  return {};
}

Task<Json> message_as_json(Markdown* markdown, Message message) {
  Json content = Json::array();
  for (std::size_t at = 0; at < message.parts().size(); ++at) {
    const Part& part = message.parts()[at];
    Json json = part_as_json(part);
    if (json.is_null()) continue;
    if (part.as<Image>() != nullptr || part.as<Attachment>() != nullptr) json["part"] = at;
    if (const auto* text = part.as<Text>();
        markdown != nullptr && text != nullptr && message.role() == Role::assistant) {
      Json blocks = co_await markdown->parse(text->text);
      json["markdown"] = std::move(blocks);
    }
    content.push_back(std::move(json));
  }
  co_return Json{{"seq", message.seq()},
                 {"role", to_string(message.role())},
                 {"partial", message.fields().partial},
                 {"content", std::move(content)}};
}

void add_ending(Json& json, const Outcome& end, std::optional<double> cost) {
  json.update({{"status", to_string(end.status)},
               {"stop", to_string(end.stop)},
               {"model", end.model},
               {"usage",
                {{"input_tokens", end.usage.input_tokens},
                 {"cached_input_tokens", end.usage.cached_input_tokens},
                 {"output_tokens", end.usage.output_tokens}}},
               {"cost", cost ? Json(*cost) : Json()}});
  if (!end.unseen.empty()) json["unseen"] = end.unseen;
  if (end.error) json["error"] = {{"code", to_string(end.error->code())}, {"message", end.error->what()}};
  if (end.error && end.error->refusal() != Refusal::none) json["error"]["reason"] = to_string(end.error->refusal());
}

}  // namespace

Json awaited_as_json(const AwaitedCall& awaited) {
  const bool is_for_person = awaited.needs != Approval::none;
  // As the tool will get them: the model's own text could put a harmless value first, and repeat its key far below.
  const std::string arguments = is_for_person ? dump_json(parse_json(awaited.call.arguments)) : awaited.call.arguments;
  return {{"key", awaited.key},
          {"id", awaited.call.id},
          {"tool", awaited.call.name},
          {"arguments", arguments},
          {"approve", is_for_person ? Json(to_string(awaited.needs)) : Json()}};
}

Task<Json> turn_as_json(Markdown* markdown, const History& bot, TurnView turn) {
  if (turn.ending && turn.ending->error) turn.ending->error = failure_for(bot, *turn.ending->error);
  Json json{{"turn", turn.turn},
            {"time", format_time(turn.time)},
            {"status", turn.is_parked ? "awaiting_approval" : "open"},
            {"rolled_back", turn.is_rolled_back},
            {"messages", Json::array()},
            {"awaiting", Json::array()}};
  if (turn.id) json["id"] = *turn.id;
  if (turn.sources > 0) json["sources"] = turn.sources;
  if (turn.handoff != Handoff::none) json["handoff"] = to_string(turn.handoff);
  if (turn.ending) add_ending(json, *turn.ending, turn.cost);
  for (const AwaitedCall& awaited : turn.awaiting) json["awaiting"].push_back(awaited_as_json(awaited));
  for (const Message& stored : turn.messages) {
    Json message = co_await message_as_json(markdown, stored);
    if (stored.fields().by_operator) message["operator"] = stored.fields().author;
    const std::string& author = stored.fields().author;
    const std::optional<std::string>& owner = bot.caller().oversees;
    if (owner && stored.role() == Role::user && !author.empty() && author != *owner) message["author"] = author;
    json["messages"].push_back(std::move(message));
  }
  co_return json;
}

Task<Json> read_turn_page(Markdown* markdown, Place place, std::optional<std::uint64_t> before, std::size_t limit) {
  std::vector<Json> turns;
  std::size_t bytes = 0;
  const bool has_older = co_await place.bot.read_turns(place.scope, before, [&](TurnView turn) -> Task<bool> {
    turns.push_back(co_await turn_as_json(markdown, place.bot, std::move(turn)));
    bytes += dump_json(turns.back()).size();
    co_return turns.size() < limit&& bytes <= page_bytes;
  });
  Json oldest = has_older ? turns.back()["turn"] : Json();
  std::ranges::reverse(turns);
  co_return Json{{"turns", std::move(turns)}, {"before", std::move(oldest)}};
}

Task<Json> read_later_turns(Markdown* markdown, Place place, std::uint64_t after, std::size_t limit) {
  std::deque<TurnView> nearest;
  const auto take = [&](TurnView turn) -> Task<bool> {
    if (turn.turn <= after) co_return false;
    nearest.push_front(std::move(turn));
    if (nearest.size() > limit + 1) nearest.pop_back();
    co_return true;
  };
  // Turns are read backwards, from far enough on to fill the page even if some have been undone.
  std::optional<std::uint64_t> end = after;
  for (std::uint64_t reach = limit + 2; end && nearest.size() <= limit; reach *= 2) {
    nearest.clear();
    end = co_await place.bot.settled_turn(place.scope, std::min(*end, last_seq - reach) + reach);
    co_await place.bot.read_turns(place.scope, end, take);
  }
  Json turns = Json::array();
  for (std::size_t bytes = 0; !nearest.empty() && turns.size() < limit && bytes <= page_bytes; nearest.pop_front()) {
    Json turn = co_await turn_as_json(markdown, place.bot, std::move(nearest.front()));
    bytes += dump_json(turn).size();
    turns.push_back(std::move(turn));
  }
  Json newest = nearest.empty() ? Json() : turns.back()["turn"];
  co_return Json{{"turns", std::move(turns)}, {"after", std::move(newest)}};
}

}  // namespace confab::web
