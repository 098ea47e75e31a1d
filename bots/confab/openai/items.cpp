#include "openai/items.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "support/json_writer.hpp"

namespace confab::openai {
namespace {

using namespace std::string_view_literals;

void write_input_text(JsonWriter& out, std::string_view text) {
  out.begin_object().field("type", "input_text"sv).field("text", text).end_object();
}

void write_input_parts(JsonWriter& out, const std::vector<Part>& parts) {
  for (const Part& part : parts) {
    if (const auto* text = part.as<Text>()) write_input_text(out, text->text);
    if (const auto* image = part.as<Image>()) {
      out.begin_object().field("type", "input_image"sv).field("detail", "auto"sv).key("image_url");
      out.value(image->url.empty() ? fmt::format("data:{};base64,{}", image->media_type, image->data) : image->url);
      out.end_object();
    }
  }
}

void add_message_items(const std::string& conversation, const Message& message, const std::optional<Delivery>& delivery,
                       std::vector<Item>& items) {
  const Place place{conversation, message.seq()};
  if (message.role() == Role::user) {
    items.push_back({.place = place, .seq = place.seq, .role = "user", .parts = message.parts()});
  } else if (message.role() == Role::assistant) {
    if (!message.text().empty()) items.push_back(reply_item(conversation, message, delivery));
    std::ranges::move(call_items(conversation, message), std::back_inserter(items));
  } else if (!message.parts().empty() && message.parts().front().as<ToolResult>() != nullptr) {
    items.push_back({.place = place, .seq = place.seq, .result = *message.parts().front().as<ToolResult>()});
  }
}

}  // namespace

std::string Item::id() const { return id_of(call ? "fc" : (result ? "fco" : "msg"), place); }

std::string Item::json(bool as_begun) const {
  JsonWriter out(text.size() + 256);
  out.begin_object().field("id", id());
  out.field("status", as_begun ? "in_progress"sv : (is_partial ? "incomplete"sv : "completed"sv));
  if (call) {
    out.field("type", "function_call"sv).field("call_id", call->id).field("name", call->name);
    out.field("arguments", as_begun ? ""sv : call->arguments);
  } else if (result) {
    out.field("type", "function_call_output"sv).field("call_id", result->call_id).field("output", result->text);
  } else {
    out.field("type", "message"sv).field("role", role).key("content").begin_array();
    if (role == "user") {
      write_input_parts(out, parts);
    } else if (role != "assistant") {
      write_input_text(out, text);
    } else if (!as_begun) {
      out.raw(text_part_json(text));
    }
    out.end_array();
  }
  return out.end_object().take();
}

std::string text_part_json(std::string_view text) {
  JsonWriter out(text.size() + 80);
  out.begin_object().field("type", "output_text"sv).field("text", text).raw(R"("annotations":[],"logprobs":[])");
  return out.end_object().take();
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
