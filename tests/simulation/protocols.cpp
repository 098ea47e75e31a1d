#include "simulation/protocols.hpp"

#include <fmt/format.h>

#include <confab/text.hpp>
#include <set>

#include "base/strings.hpp"
#include "models/wire/json_view.hpp"
#include "simulation/scenario.hpp"

namespace confab::simulation {
namespace {

using Item = HeardRequest::Item;

std::string content_text(const JsonView& content) {
  std::string text(content.text());
  for (const JsonView& part : content.items()) text += part["text"].text();
  return text;
}

Item spoken(const JsonView& message, std::string text) {
  return {message["role"].text() == "user" ? Item::Kind::user : Item::Kind::assistant, std::move(text)};
}

Item called(const JsonView& id, std::string_view arguments) {
  return {Item::Kind::call, std::string(arguments), std::string(id.text())};
}

Item resulted(const JsonView& id, const JsonView& content) {
  return {Item::Kind::result, content_text(content), std::string(id.text())};
}

void hear_chat(const JsonView& message, std::vector<Item>& items) {
  if (message["role"].text() == "system") return;
  if (message["role"].text() == "tool") return items.push_back(resulted(message["tool_call_id"], message["content"]));
  if (message["content"] || !message["tool_calls"]) items.push_back(spoken(message, content_text(message["content"])));
  for (const JsonView& call : message["tool_calls"].items())
    items.push_back(called(call["id"], call["function"]["arguments"].text()));
}

void hear_messages(const JsonView& message, std::vector<Item>& items) {
  for (const JsonView& block : message["content"].items()) {
    if (block["type"].text() == "tool_use") {
      items.push_back(called(block["id"], block["input"].dump()));
    } else if (block["type"].text() == "tool_result") {
      items.push_back(resulted(block["tool_use_id"], block["content"]));
    } else if (block["type"].text() != "image") {
      items.push_back(spoken(message, std::string(block["text"].text())));
    }
  }
}

void hear_responses(const JsonView& item, std::vector<Item>& items) {
  if (item["type"].text() == "function_call") {
    items.push_back(called(item["call_id"], item["arguments"].text()));
  } else if (item["type"].text() == "function_call_output") {
    items.push_back(resulted(item["call_id"], item["output"]));
  } else {
    items.push_back(spoken(item, content_text(item["content"])));
  }
}

std::string quoted_json(std::string_view text) {
  std::string json;
  append_json_string(json, text);
  return json;
}

/// As JSON strings of a few words each.
std::vector<std::string> deltas_of(std::string_view text) {
  std::vector<std::string> deltas;
  while (!text.empty()) {
    const std::string_view delta = text.substr(0, text.find(' ', 20 + text.size() / 4));
    deltas.push_back(quoted_json(delta));
    text.remove_prefix(delta.size());
  }
  return deltas;
}

std::string named_event(std::string_view type, std::string_view members) {
  return fmt::format("event: {0}\ndata: {{\"type\":\"{0}\",{1}}}\n\n", type, members);
}

std::string chat_stream(const Answer& answer) {
  std::string stream;
  const auto add = [&](std::string_view choice) {
    stream += fmt::format("data: {{\"choices\":[{{\"index\":0,{}}}]}}\n\n", choice);
  };
  for (const std::string& delta : deltas_of(answer.text)) add(fmt::format(R"("delta":{{"content":{}}})", delta));
  for (std::size_t index = 0; const ToolCall& call : answer.calls) {
    add(fmt::format(R"("delta":{{"tool_calls":[{{"index":{},"id":"{}","function":{{"name":"{}"}}}}]}})", index, call.id,
                    call.name));
    add(fmt::format(R"("delta":{{"tool_calls":[{{"index":{},"function":{{"arguments":{}}}}}]}})", index++,
                    quoted_json(call.arguments)));
  }
  add(fmt::format(R"("delta":{{}},"finish_reason":"{}")", answer.calls.empty() ? "stop" : "tool_calls"));
  return stream +
         fmt::format(R"(data: {{"choices":[],"usage":{{"prompt_tokens":{},"completion_tokens":9}}}})",
                     answer.input_tokens) +
         "\n\ndata: [DONE]\n\n";
}

std::string messages_stream(const Answer& answer) {
  std::string stream =
      named_event("message_start", fmt::format(R"("message":{{"usage":{{"input_tokens":{}}}}})", answer.input_tokens));
  std::size_t index = 0;
  const auto add_block = [&](std::string_view block, std::string_view member, const std::vector<std::string>& deltas) {
    stream += named_event("content_block_start", fmt::format(R"("index":{},"content_block":{})", index, block));
    for (const std::string& delta : deltas)
      stream +=
          named_event("content_block_delta", fmt::format(R"("index":{},"delta":{{{}:{}}})", index, member, delta));
    stream += named_event("content_block_stop", fmt::format(R"("index":{})", index++));
  };
  if (!answer.text.empty())
    add_block(R"({"type":"text","text":""})", R"("type":"text_delta","text")", deltas_of(answer.text));
  for (const ToolCall& call : answer.calls) {
    add_block(fmt::format(R"({{"type":"tool_use","id":"{}","name":"{}","input":{{}}}})", call.id, call.name),
              R"("type":"input_json_delta","partial_json")", deltas_of(call.arguments));
  }
  stream += named_event("message_delta", fmt::format(R"("delta":{{"stop_reason":"{}"}},"usage":{{"output_tokens":9}})",
                                                     answer.calls.empty() ? "end_turn" : "tool_use"));
  return stream + "event: message_stop\ndata: {\"type\":\"message_stop\"}\n\n";
}

std::string responses_stream(const Answer& answer) {
  std::string stream = named_event("response.created", R"("response":{"id":"resp_1","status":"in_progress"})");
  for (const std::string& delta : deltas_of(answer.text))
    stream += named_event("response.output_text.delta", fmt::format(R"("item_id":"msg_1","delta":{})", delta));
  std::vector<std::string> output;
  if (!answer.text.empty()) {
    output.push_back(fmt::format(
        R"({{"type":"message","id":"msg_1","role":"assistant","content":[{{"type":"output_text","text":{}}}]}})",
        quoted_json(answer.text)));
  }
  for (const ToolCall& call : answer.calls) {
    output.push_back(fmt::format(R"({{"type":"function_call","call_id":"{}","name":"{}","arguments":{}}})", call.id,
                                 call.name, quoted_json(call.arguments)));
  }
  for (const std::string& item : output) stream += named_event("response.output_item.done", R"("item":)" + item);
  return stream + named_event("response.completed",
                              fmt::format(R"("response":{{"id":"resp_1","status":"completed","output":[{}],)"
                                          R"("usage":{{"input_tokens":{},"output_tokens":9}}}})",
                                          fmt::join(output, ","), answer.input_tokens));
}

}  // namespace

Protocol protocol_of(std::string_view url) {
  if (url.ends_with("/messages")) return Protocol::messages;
  return url.ends_with("/responses") ? Protocol::responses : Protocol::chat;
}

std::int64_t HeardRequest::tokens() const {
  std::size_t count = offers_tools ? 100 : 10;
  for (const Item& item : items) count += 3 + item.text.size() / 4;
  return static_cast<std::int64_t>(count);
}

std::optional<std::string> HeardRequest::fault() const {
  std::set<std::string_view> known;
  std::set<std::string_view> unanswered;
  Item::Kind previous = Item::Kind::assistant;
  for (const Item& item : items) {
    const bool is_result = item.kind == Item::Kind::result;
    // A reply may have text after a call, but in Chat Completions that would be another message.
    const bool may_follow_call =
        item.kind == Item::Kind::call || (item.kind == Item::Kind::assistant && protocol != Protocol::chat);
    const bool continues_reply = may_follow_call && previous != Item::Kind::result;
    if (!is_result && !continues_reply && !unanswered.empty()) break;
    if (is_result) {
      if (unanswered.erase(item.call_id) == 0) return fmt::format("the result for {} follows no call", item.call_id);
    } else if (item.kind == Item::Kind::call) {
      if (!known.insert(item.call_id).second) return fmt::format("two calls have the id {}", item.call_id);
      unanswered.insert(item.call_id);
    } else if (is_blank(item.text)) {
      return "a message is empty";
    }
    previous = item.kind;
  }
  if (!unanswered.empty()) return fmt::format("the call {} has no result", *unanswered.begin());
  if (previous == Item::Kind::assistant) return "there is nothing to answer";
  return std::nullopt;
}

std::optional<std::size_t> HeardRequest::errand() const {
  for (auto item = items.rbegin(); item != items.rend(); ++item) {
    const auto number = errand_in(std::string_view(item->text).substr(0, item->text.find("[Note from memory/recall")));
    if (number && item->kind == Item::Kind::user) return number;
  }
  return std::nullopt;
}

HeardRequest hear(Protocol protocol, std::string_view body) {
  static JsonReader reader;
  const JsonView json = reader.read(body);
  HeardRequest request{
      .protocol = protocol, .model = std::string(json["model"].text()), .offers_tools = json["tools"].size() > 0};
  for (const JsonView& entry : json[protocol == Protocol::responses ? "input" : "messages"].items()) {
    if (protocol == Protocol::chat) hear_chat(entry, request.items);
    if (protocol == Protocol::messages) hear_messages(entry, request.items);
    if (protocol == Protocol::responses) hear_responses(entry, request.items);
  }
  return request;
}

std::string stream_of(Protocol protocol, const Answer& answer) {
  if (protocol == Protocol::chat) return chat_stream(answer);
  return protocol == Protocol::messages ? messages_stream(answer) : responses_stream(answer);
}

}  // namespace confab::simulation
