#include "transport.hpp"

namespace confab::mcp {

const Json& member(const Json& object, const std::string& key) {
  static const Json none;
  const auto found = object.find(key);
  return found == object.end() ? none : *found;
}

std::string text_of(const Json& object, const std::string& key) {
  const Json& value = member(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

std::vector<Json> messages_in(std::string_view text) {
  std::vector<Json> messages;
  if (text.find('{') == std::string_view::npos) return messages;
  try {
    Json parsed = parse_json(valid_utf8(std::string(text)));
    if (parsed.is_array()) {
      messages = std::move(parsed.get_ref<Json::array_t&>());
    } else {
      messages.push_back(std::move(parsed));
    }
  } catch (const Error&) {
    return messages;
  }
  std::erase_if(messages, [](const Json& message) {
    return !message.contains("method") && !message.contains("result") && !message.contains("error");
  });
  return messages;
}

void FloodGauge::count(std::size_t bytes) {
  if (const Time now = clock_.now(); std::chrono::abs(now - since_) > std::chrono::seconds(10)) {
    since_ = now;
    bytes_ = pieces_ = 0;
  }
  bytes_ += bytes;
  if (++pieces_ > 20'000 || bytes_ > 2 * max_message_bytes) {
    throw Error(Errc::too_large, "it sent a flood of output that answers nothing");
  }
}

Json Transport::hear(const Json& message) {
  const std::string method = text_of(message, "method");
  if (method == "notifications/tools/list_changed") tools_changed = true;
  if (member(message, "id").is_null()) return nullptr;
  Json response = {{"jsonrpc", "2.0"}, {"id", message["id"]}};
  if (method == "ping") {
    response["result"] = Json::object();
  } else {
    response["error"] = {{"code", -32601}, {"message", "this client only calls tools"}};
  }
  return response;
}

}  // namespace confab::mcp
