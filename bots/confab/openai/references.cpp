#include "openai/request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "base/transcribed.hpp"
#include "bot/responses/placement.hpp"
#include "openai/fields.hpp"
#include "openai/item_pages.hpp"
#include "openai/objects.hpp"

namespace confab::openai {
namespace {

constexpr std::size_t max_referenced_bytes = 32 * limits::mib;

/// Its `type` is optional.
bool is_reference(const Json& item) {
  if (!item.is_object()) return false;
  const auto type = item.find("type");
  if (type != item.end() && !type->is_null()) return *type == "item_reference";
  return item.contains("id") && !item.contains("role");
}

/// The last record of the history that the request goes on from; of no conversation, if there is none.
Task<Place> continued_place(serve::Call& call, const Json& json) {
  Fields body(json, "");
  if (const std::optional<std::string> id = body.text("previous_response_id")) {
    const std::optional<Response> previous = co_await find_response(call.bots(), *id);
    co_return previous ? Place{previous->conversation.conversation, previous->last} : Place{};
  }
  co_return Place{read_conversation_id(body).value_or(""), last_seq};
}

Copy copy_of(const Item& item, Scope source) {
  if (item.call) return {std::move(source), item.seq, Role::assistant, *item.call};
  if (item.result)
    return {std::move(source), item.seq, Role::tool, ToolResult{item.result->call_id, item.result->text}};
  // Its id stands in for a file until that has been fetched.
  if (!item.parts.empty() && item.parts.front().as<Attachment>() != nullptr)
    return {std::move(source), item.seq, Role::user,
            Attachment{.name = file_id_of(item.place.conversation, item.seq, 0)}};
  if (!item.parts.empty()) return {std::move(source), item.seq, Role::user, item.parts.front()};
  return {std::move(source), item.seq, Role::assistant, Text{item.text}};
}

Task<std::pair<Item, Scope>> referenced_item(serve::Call& call, std::string id, std::string param) {
  if (const std::optional<Place> place = place_of(id)) {
    for (const Door& bot : call.bots()) {
      if (std::optional<Item> item = co_await look_for_item(bot, place->conversation, id))
        co_return std::pair(std::move(*item), bot.own(place->conversation));
    }
  }
  throw serve::HttpError(404, "not_found",
                         fmt::format("there is no item {}: it was deleted, or never stored, as with `store: false`; "
                                     "send the item itself",
                                     abbreviated(id, 100)),
                         std::move(param));
}

/// A recording brings its own transcript.
void leave_out_transcripts(Item& item) {
  for (Part& part : item.parts) {
    // The others keep their places, and so their ids.
    if (is_transcribed(part)) part = OtherPart{};
  }
}

Task<std::vector<Copy>> fill_in_items(serve::Call& call, Json& body, const char* name) {
  std::vector<Copy> copies;
  const auto items = body.find(name);
  if (items == body.end() || !items->is_array() || std::ranges::none_of(*items, is_reference)) co_return copies;
  const Place continued = co_await continued_place(call, body);
  std::size_t bytes = 0;
  for (std::size_t at = 0; at < items->size(); ++at) {
    Json& entry = (*items)[at];
    if (!is_reference(entry)) continue;
    Fields reference(entry, fmt::format("{}[{}]", name, at));
    // Passed over, as the item itself would be.
    if (reference.required_text("id").starts_with(fmt::format("{}_", reasoning_kind))) {
      entry["type"] = "item_reference";
      continue;
    }
    auto [item, source] = co_await referenced_item(call, reference.required_text("id"), reference.path_of("id"));
    leave_out_transcripts(item);
    const std::string json = item_json(item);
    bytes += json.size();
    if (bytes > max_referenced_bytes) {
      throw serve::HttpError(413, "too_large",
                             fmt::format("the items that are referred to may have {} MiB in all; go on from "
                                         "`previous_response_id` instead",
                                         max_referenced_bytes / limits::mib),
                             name);
    }
    if (item.place.conversation == continued.conversation && item.seq <= continued.seq) {
      entry["type"] = "item_reference";
    } else {
      entry = parse_json(json);
      copies.push_back(copy_of(item, source));
    }
  }
  co_return copies;
}

}  // namespace

Task<Referred> fill_in_references(serve::Call& call, Json& body, const char* name) {
  Referred referred;
  referred.copies = co_await fill_in_items(call, body, name);
  referred.files = co_await fetch_files(call, body, name);
  for (Copy& copy : referred.copies) {
    if (auto* file = copy.part.as<Attachment>()) *file = referred.files.at(file->name);
  }
  co_return referred;
}

}  // namespace confab::openai
