#include "bot/responses/items.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/quick.hpp"
#include "base/strings.hpp"
#include "log/history/record_erasure.hpp"
#include "log/transcript/turn_view.hpp"

namespace confab::openai {
namespace {

void add_message_items(const std::string& conversation, const Message& message, const std::optional<Delivery>& delivery,
                       std::vector<Item>& items) {
  const Place place{conversation, message.seq()};
  if (message.role() == Role::user) {
    items.push_back({.place = place, .seq = place.seq, .role = "user", .parts = message.parts()});
  } else if (message.role() == Role::assistant) {
    if (!TextOf(message).view().empty()) items.push_back(reply_item(conversation, message, delivery));
    std::ranges::move(call_items(conversation, message), std::back_inserter(items));
  } else if (!message.parts().empty() && message.parts().front().as<ToolResult>() != nullptr) {
    items.push_back({.place = place, .seq = place.seq, .result = *message.parts().front().as<ToolResult>()});
    if (message.has<Image>() || message.has<Attachment>()) items.back().parts = message.parts();
  }
}

}  // namespace

std::string Item::id() const {
  if (is_reasoning) return id_of(reasoning_kind, place);
  return id_of(call ? "fc" : (result ? "fco" : "msg"), place);
}

Item reasoning_item(const std::string& conversation, const Message* reply, const Delivery::Thinking& thinking) {
  Item item{.place = {conversation, thinking.anchor},
            .is_reasoning = true,
            .pieces = thinking.pieces,
            .withdrawn = thinking.withdrawn};
  if (reply == nullptr) return item;
  item.seq = reply->seq();
  for (const Part& part : reply->parts()) {
    const auto* reasoning = part.as<Reasoning>();
    if (reasoning == nullptr || is_blank(reasoning->text)) continue;
    item.text.append(item.text.empty() ? "" : between_replies).append(reasoning->text);
  }
  item.text.erase(0, item.text.find_first_not_of(" \t\r\n"));
  if (thinking.anchor == 0) {
    item.place.seq = item.seq;
    item.pieces = {static_cast<std::uint32_t>(item.text.size())};
  }
  return item;
}

Item reply_item(const std::string& conversation, const Message& reply, const std::optional<Delivery>& delivery) {
  Item item{.place = {conversation, reply.seq()},
            .seq = reply.seq(),
            .role = "assistant",
            .text = reply.text(),
            .is_partial = reply.fields().partial};
  if (delivery &&
      std::accumulate(delivery->pieces.begin(), delivery->pieces.end(), std::size_t{0}) == item.text.size()) {
    item.place.seq = delivery->anchor;
    item.pieces = delivery->pieces;
  } else {
    item.pieces = {static_cast<std::uint32_t>(item.text.size())};
  }
  return item;
}

std::vector<Item> call_items(const std::string& conversation, const Message& reply) {
  std::vector<Item> items;
  for (const Part& part : reply.parts()) {
    if (const auto* call = part.as<ToolCall>())
      items.push_back({.place = {conversation, reply.seq(), items.size() + 1}, .seq = reply.seq(), .call = *call});
  }
  return items;
}

std::vector<Item> items_of(const std::string& conversation, TurnRecords records) {
  std::vector<Item> items;
  std::optional<Delivery> delivery;
  for (const Record& record : records) {
    if (const auto* message = record.as<Message>()) add_message_items(conversation, *message, delivery, items);
    if (const auto* annex = record.as<Annex>(); annex != nullptr && annex->name == directive_annex) {
      const Json data = parse_json(annex->data);
      items.push_back({.place = {conversation, record.seq},
                       .seq = record.seq,
                       .role = data.value("role", "developer"),
                       .text = data.value("text", "")});
    }
    delivery = Delivery::of(record);
  }
  return items;
}

}  // namespace confab::openai
