#include "openai/request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/limits.hpp"
#include "support/strings.hpp"
#include "transcript/keys.hpp"

namespace confab::openai {
namespace {

constexpr std::size_t max_tools = 256;

void add_function(Fields& function, TurnSettings& settings) {
  ToolSpec tool{function.required_text("name"), function.text("description").value_or("")};
  if (!is_plain_name(tool.name, 64)) throw function.fault("name", "must be 1 to 64 letters, digits, _ and -");
  if (std::ranges::count(settings.tools, tool.name, &ToolSpec::name) > 0)
    throw function.fault("name", "is that of an earlier tool; rename one");
  if (const Json* parameters = function.value("parameters")) {
    if (!parameters->is_object()) throw function.fault("parameters", "must be a JSON Schema object");
    tool.parameters = dump_json(*parameters);
  }
  if (function.flag("strict").value_or(false)) settings.strict_tools.push_back(tool.name);
  function.refuse_rest();
  settings.tools.push_back(std::move(tool));
}

/// Chat nests each function in its tool.
void read_tools(Fields& body, bool are_nested, TurnRequest& request) {
  std::vector<Fields> tools = body.objects("tools");
  if (tools.size() > max_tools) throw body.fault("tools", fmt::format("may have {} entries", max_tools));
  for (Fields& tool : tools) {
    tool.required("type");
    tool.only("type", {R"("function")"});
    if (are_nested) {
      Fields function(tool.required("function"), tool.path_of("function"));
      add_function(function, request.settings);
      tool.refuse_rest();
    } else {
      add_function(tool, request.settings);
    }
  }
  body.only("tool_choice", {R"("auto")", R"("none")"});
  request.offers_tools = body.text("tool_choice") != "none";
  if (!request.offers_tools) request.settings.tools.clear();
  body.only("parallel_tool_calls", {"true"});
}

void read_shared_fields(Fields& body, bool is_chat, TurnRequest& request) {
  request.bot = body.required_text("model");
  request.settings.sampling.temperature = body.number("temperature", 0, 2);
  request.metadata = dump_json(body.metadata());
  request.streams = body.flag("stream").value_or(false);
  read_tools(body, is_chat, request);
  if (const Json* given = body.value("stream_options")) {
    Fields options(*given, "stream_options");
    if (is_chat) request.streams_usage = options.flag("include_usage").value_or(false);
    options.only("include_obfuscation", {"false"});
    options.refuse_rest();
  }
  body.only("top_p", {"1"});
  body.only("top_logprobs", {"0"});
  body.only("service_tier", {R"("auto")", R"("default")"});
}

/// The model has to be left something to answer.
void check_ending(const Input& input, bool has_history) {
  if (!input.unanswered.empty())
    throw bad_param(input.param,
                    fmt::format("has no output for the function call {}", abbreviated(input.unanswered, 100)));
  const auto last = std::find_if(input.items.rbegin(), input.items.rend(),
                                 [](const Input::Item& item) { return std::holds_alternative<MessageFields>(item); });
  if (last == input.items.rend() ? has_history || !input.outputs.empty()
                                 : std::get<MessageFields>(*last).role != Role::assistant) {
    return;
  }
  throw bad_param(input.param, "must end with a user's message, or with the output of a function call");
}

std::optional<std::string> read_conversation_id(Fields& body) {
  const Json* given = body.value("conversation");
  if (given == nullptr || !given->is_object()) return body.text("conversation");
  Fields reference(*given, "conversation");
  std::string id = reference.required_text("id");
  reference.refuse_rest();
  return id;
}

void read_key(std::optional<std::string_view> key, Json body, TurnRequest& request) {
  if (!key || !request.is_stored) return;
  keys::check_id("Idempotency-Key", *key);
  request.key = *key;
  // How the answer is to be delivered is no part of the message, and nor is the order of fields.
  for (const char* name : {"stream", "stream_options", "background"}) body.erase(name);
  request.digest = digest(nlohmann::json(body).dump(), 32);
}

}  // namespace

TurnRequest read_response_request(Json json, std::optional<std::string_view> idempotency_key) {
  Fields body(json, "");
  TurnRequest request;
  read_shared_fields(body, false, request);
  request.input = read_items(body, "input");
  request.settings.instructions = body.text("instructions").value_or("");
  request.settings.sampling.max_output = body.positive_integer("max_output_tokens");
  request.is_stored = body.flag("store").value_or(true);
  request.in_background = body.flag("background").value_or(false);
  request.previous_response = body.text("previous_response_id");
  request.conversation = read_conversation_id(body);
  body.only("include", {"[]", R"(["reasoning.encrypted_content"])"});
  body.only("text", {"{}", R"({"format":{"type":"text"}})"});
  body.only("truncation", {R"("auto")"});
  body.refuse_rest();

  if (request.conversation && request.previous_response)
    throw bad_param("conversation", "and `previous_response_id` exclude each other; send one");
  if (!request.is_stored && (request.conversation || request.in_background)) {
    throw bad_param("store", fmt::format("cannot be false with `{}`, which needs a stored response",
                                         request.conversation ? "conversation" : "background"));
  }
  check_ending(request.input, request.conversation || request.previous_response);
  read_key(idempotency_key, std::move(json), request);
  return request;
}

TurnRequest read_chat_request(const Json& json) {
  Fields body(json, "");
  TurnRequest request;
  read_shared_fields(body, true, request);
  request.input = read_chat_messages(body);
  const std::optional<std::int64_t> by_older_name = body.positive_integer("max_tokens");
  const std::optional<std::int64_t> limit = body.positive_integer("max_completion_tokens");
  request.settings.sampling.max_output = limit ? limit : by_older_name;
  body.only("store", {"false"});
  body.only("n", {"1"});
  body.only("logprobs", {"false"});
  body.only("frequency_penalty", {"0"});
  body.only("presence_penalty", {"0"});
  body.only("stop", {"[]"});
  body.only("modalities", {R"(["text"])"});
  body.only("response_format", {R"({"type":"text"})"});
  body.refuse_rest();
  check_ending(request.input, false);
  return request;
}

}  // namespace confab::openai
