#include "openai/request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "base/strings.hpp"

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
  function.hint("output_schema");
  function.hint("defer_loading", {"false"});
  function.hint("allowed_callers", {R"(["direct"])"});
  function.refuse_rest();
  settings.tools.push_back(std::move(tool));
}

/// Chat nests each function in its tool.
void read_tools(Fields& body, bool are_nested, TurnSettings& settings) {
  std::vector<Fields> tools = body.objects("tools");
  if (tools.size() > max_tools) throw body.fault("tools", fmt::format("may have {} entries", max_tools));
  for (Fields& tool : tools) {
    tool.required("type");
    tool.only("type", {R"("function")"});
    tool.hint("cache_control");
    if (are_nested) {
      Fields function = tool.required_object("function");
      add_function(function, settings);
      tool.refuse_rest();
    } else {
      add_function(tool, settings);
    }
  }
}

/// Leaves the tools that `allowed_tools` names, which Chat nests too.
void keep_allowed_tools(Fields choice, bool are_nested, TurnSettings& settings) {
  if (are_nested) choice = choice.required_object("allowed_tools");
  if (choice.word("mode", {"auto", "required"}) == "required") settings.required_call.emplace();
  std::set<std::string> allowed;
  for (Fields& tool : choice.objects("tools")) {
    tool.only("type", {R"("function")"});
    allowed.insert((are_nested ? tool.required_object("function") : tool).required_text("name"));
  }
  std::erase_if(settings.tools, [&allowed](const ToolSpec& tool) { return !allowed.contains(tool.name); });
}

/// Chat nests the function here too.
void require_function(Fields choice, bool is_nested, TurnSettings& settings) {
  choice.required("type");
  choice.only("type", {R"("function")", R"("allowed_tools")"});
  Fields function = is_nested ? choice.required_object("function") : choice;
  const std::string name = function.required_text("name");
  if (std::ranges::count(settings.tools, name, &ToolSpec::name) == 0)
    throw function.fault("name", "must be that of a function in `tools`");
  settings.required_call = RequiredCall{name};
}

void read_tool_choice(Fields& body, bool is_chat, TurnRequest& request) {
  const Json* choice = body.value("tool_choice");
  if (choice == nullptr || *choice == "auto") return;
  TurnSettings& settings = request.settings;
  if (!choice->is_object()) {
    body.only("tool_choice", {R"("auto")", R"("none")", R"("required")"});
    if (*choice == "none") settings.tools.clear();
    if (*choice == "required") settings.required_call.emplace();
  } else if (choice->value("type", Json()) == "allowed_tools") {
    keep_allowed_tools(body.required_object("tool_choice"), is_chat, settings);
  } else {
    require_function(body.required_object("tool_choice"), is_chat, settings);
  }
  if (settings.required_call && settings.tools.empty())
    throw body.fault("tool_choice", "requires a call, but leaves no function of `tools` to call");
  // The client would never see a call to one of the bot's. A named function rules those out by itself.
  settings.with_bots_tools = settings.required_call && !settings.required_call->tool.empty();
  request.tool_choice = dump_json(*choice);
}

void read_shared_fields(Fields& body, bool is_chat, TurnRequest& request) {
  request.bot = body.required_text("model");
  request.settings.sampling = read_sampling(body);
  request.reasoning_summary = read_reasoning_summary(body, is_chat);
  request.user = body.text("user");
  request.settings.end_user = request.user.value_or("");
  // Either may be the one that tells people apart.
  if (const auto& other = request.settings.sampling.safety_identifier; other && *other != request.settings.end_user)
    request.settings.end_user += (request.settings.end_user.empty() ? "" : "\n") + *other;
  request.metadata = dump_json(body.metadata());
  request.streams = body.flag("stream").value_or(false);
  read_tools(body, is_chat, request.settings);
  read_tool_choice(body, is_chat, request);
  if (std::optional<Fields> options = body.object("stream_options")) {
    // A response always ends with its usage.
    request.streams_usage = options->flag("include_usage").value_or(false);
    options->hint("include_obfuscation", {"false"});
    options->refuse_rest();
  }
  body.only("top_logprobs", {"0"});
  body.hint("service_tier", {R"("auto")", R"("default")"});
  body.hint("prompt_cache_retention");
  body.hint("prompt_cache_options");
}

/// Each of the others is there already, or is of items that never occur.
void check_included(Fields& body) {
  const Json* included = body.value("include");
  if (included == nullptr) return;
  if (!included->is_array()) throw body.fault("include", "must be an array");
  if (std::ranges::count(*included, Json(included_logprobs)) > 0)
    throw bad_param("include", fmt::format("cannot have {} here; leave it out", included_logprobs),
                    "unsupported_value");
}

bool holds_message(const Input::Item& item) { return std::holds_alternative<MessageFields>(item); }

bool has_reply_last(const Input& input) {
  const auto last = std::find_if(input.items.rbegin(), input.items.rend(), holds_message);
  return last != input.items.rend() && std::get<MessageFields>(*last).role == Role::assistant;
}

/// The model has to be left something to answer.
void check_ending(const Input& input, bool has_history) {
  if (!input.unanswered.empty())
    throw bad_param(input.param,
                    fmt::format("has no output for the function call {}", abbreviated(input.unanswered, 100)));
  if (std::ranges::any_of(input.items, holds_message) ? !has_reply_last(input) : has_history || !input.outputs.empty())
    return;
  throw bad_param(input.param, "must end with a user's message, or with the output of a function call");
}

/// A UI adds what comes to the reply that it sent last. Few models can take up a reply by themselves.
void ask_for_rest_of_reply(Input& input) {
  if (!input.unanswered.empty() || !has_reply_last(input)) return;
  input.items.emplace_back(MessageFields{
      .parts = {Text{"Continue your last reply from exactly where it ends, in its language. What you write is added "
                     "straight to it, so repeat nothing, and start with a space or a line break if one is needed."}}});
}

void read_key(std::optional<std::string_view> key, Json body, TurnRequest& request) {
  if (!key || !request.is_stored) return;
  check_id("Idempotency-Key", *key);
  request.key = *key;
  // How the answer is to be delivered is no part of the message, and nor is the order of fields.
  for (const char* name : {"stream", "stream_options", "background"}) body.erase(name);
  request.digest = digest(nlohmann::json(body).dump(), 32);
}

}  // namespace

std::optional<std::string> read_conversation_id(Fields& body) {
  const Json* given = body.value("conversation");
  if (given == nullptr || !given->is_object()) return body.text("conversation");
  Fields reference = body.required_object("conversation");
  std::string id = reference.required_text("id");
  reference.refuse_rest();
  return id;
}

TurnRequest read_response_request(Json json, std::optional<std::string_view> idempotency_key, const FilesById& files) {
  Fields body(json, "");
  TurnRequest request;
  read_shared_fields(body, false, request);
  request.input = read_items(body, "input", files);
  request.settings.instructions = body.text("instructions").value_or("");
  request.settings.sampling.max_output = body.positive_integer("max_output_tokens");
  request.is_stored = body.flag("store").value_or(true);
  request.in_background = body.flag("background").value_or(false);
  request.previous_response = body.text("previous_response_id");
  request.conversation = read_conversation_id(body);
  check_included(body);
  if (std::optional<Fields> text = body.object("text")) {
    if (std::optional<Fields> format = text->object("format")) read_output_format(*format, false, request);
    text->hint("verbosity");
    text->refuse_rest();
  }
  body.only("truncation", {R"("auto")", R"("disabled")"});
  body.hint("truncation", {R"("auto")"});
  for (const char* name : {"max_tool_calls", "context_management", "client_metadata"}) body.hint(name);
  body.refuse_rest();
  request.settings.passed_over = body.hints();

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

TurnRequest read_chat_request(const Json& json, const FilesById& files) {
  Fields body(json, "");
  TurnRequest request;
  read_shared_fields(body, true, request);
  request.input = read_chat_messages(body, files);
  const std::optional<std::int64_t> by_older_name = body.positive_integer("max_tokens");
  const std::optional<std::int64_t> limit = body.positive_integer("max_completion_tokens");
  request.settings.sampling.max_output = limit ? limit : by_older_name;
  body.hint("store", {"false"});
  body.hint("verbosity");
  body.hint("prediction");
  body.hint("usage");
  body.only("functions", {"[]"});
  body.only("function_call", {R"("none")", R"("auto")"});
  body.only("n", {"1"});
  body.only("logprobs", {"false"});
  body.only("modalities", {R"(["text"])"});
  if (std::optional<Fields> format = body.object("response_format")) read_output_format(*format, true, request);
  body.refuse_rest();
  request.settings.passed_over = body.hints();
  ask_for_rest_of_reply(request.input);
  check_ending(request.input, false);
  return request;
}

}  // namespace confab::openai
