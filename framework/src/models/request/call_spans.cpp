#include "models/request/call_spans.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/provider.hpp>
#include <confab/text.hpp>
#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "config/value.hpp"
#include "io/net/url.hpp"

namespace confab {
namespace {

constexpr std::size_t span_messages_bytes = 128 * limits::kib;

Json text_for_span(const Span& span, std::string_view text, const char* type = "text") {
  return {{"type", type}, {"content", span.quoted(text)}};
}

/// Null for a part that says nothing.
Json part_for_span(const Span& span, const Part& part) {
  if (const auto* text = part.as<Text>()) return text_for_span(span, text->text);
  if (const auto* note = part.as<Note>()) return text_for_span(span, note_as_text(*note));
  if (const auto* reasoning = part.as<Reasoning>()) return text_for_span(span, reasoning->text, "reasoning");
  if (const auto* file = part.as<Attachment>()) return text_for_span(span, fmt::format("[the file {}]", file->name));
  if (part.as<Image>() != nullptr) return text_for_span(span, "[an image]");
  if (const auto* call = part.as<ToolCall>()) {
    return {{"type", "tool_call"}, {"id", call->id}, {"name", call->name}, {"arguments", span.quoted(call->arguments)}};
  }
  if (const auto* result = part.as<ToolResult>())
    return {{"type", "tool_call_response"}, {"id", result->call_id}, {"response", span.quoted(result->text)}};
  return nullptr;
}

const char* finish_reason_of(const Reply& reply) {
  if (reply.stop != Stop::end) return reply.stop == Stop::length ? "length" : "content_filter";
  const bool calls = std::ranges::any_of(reply.parts, [](const Part& part) { return part.as<ToolCall>() != nullptr; });
  return calls ? "tool_call" : "stop";
}

}  // namespace

ModelService ModelService::of(std::string_view provider, const Options& options) {
  const std::shared_ptr<const Value> url = Value::of(options).child("url");
  const bool has_url = url && url->type == Option::Type::url && url->origin != Value::Origin::absent;
  const std::string text = has_url ? options.text("url") : "";
  const bool is_on_the_web = text.starts_with("http") || text.starts_with("ws");
  const Url place = is_on_the_web ? Url::parse(text) : Url();
  return {std::string(provider.starts_with("openai") ? "openai" : provider), place.host, place.port};
}

std::string messages_for_span(const Span& span, std::span<const Message> messages, std::string_view finish_reason) {
  std::vector<std::string> newest_first;
  for (std::size_t bytes = 0; !messages.empty() && bytes < span_messages_bytes;
       messages = messages.first(messages.size() - 1)) {
    Json shown{{"role", to_string(messages.back().role())}, {"parts", Json::array()}};
    for (const Part& part : messages.back().parts()) {
      Json json = part_for_span(span, part);
      if (json.is_null() || bytes >= span_messages_bytes) continue;
      bytes += dump_json(json).size();
      shown["parts"].push_back(std::move(json));
    }
    if (!finish_reason.empty()) shown["finish_reason"] = finish_reason;
    newest_first.push_back(dump_json(shown));
  }
  return fmt::format("[{}]", fmt::join(newest_first.rbegin(), newest_first.rend(), ","));
}

void describe_call(const Span& span, std::string_view operation, const Model& model, const ModelService& service) {
  if (!span.is_recording()) return;
  span.set("gen_ai.operation.name", std::string(operation));
  span.set("gen_ai.provider.name", service.provider);
  span.set("gen_ai.request.model", model.id);
  span.set("confab.model", model.name);
  if (service.host.empty()) return;
  span.set("server.address", service.host);
  span.set("server.port", service.port);
}

void describe_request(const Span& span, const Request& request) {
  if (!span.is_recording()) return;
  const auto set_if_given = [&span](std::string_view key, const auto& value) {
    if (value) span.set(key, *value);
  };
  const Sampling& sampling = request.sampling;
  set_if_given("gen_ai.request.temperature", sampling.temperature);
  set_if_given("gen_ai.request.max_tokens", sampling.max_output);
  set_if_given("gen_ai.request.top_p", sampling.top_p);
  set_if_given("gen_ai.request.frequency_penalty", sampling.frequency_penalty);
  set_if_given("gen_ai.request.presence_penalty", sampling.presence_penalty);
  set_if_given("gen_ai.request.seed", sampling.seed);
  if (request.output) span.set("gen_ai.output.type", std::string("json"));
  if (!span.takes_content()) return;
  if (!request.system.empty())
    span.set_content("gen_ai.system_instructions", dump_json(Json::array({text_for_span(span, request.system)})));
  span.set_content("gen_ai.input.messages", messages_for_span(span, request.messages));
}

void describe_reply(const Span& span, const Reply& reply) {
  if (!span.is_recording()) return;
  span.set("gen_ai.response.finish_reasons", std::vector<std::string>{finish_reason_of(reply)});
  if (!span.takes_content()) return;
  const Message message(MessageFields{.role = Role::assistant, .parts = reply.parts});
  span.set_content("gen_ai.output.messages", messages_for_span(span, {&message, 1}, finish_reason_of(reply)));
}

void describe_usage(const Span& span, const Usage& usage, const std::optional<Price>& price) {
  if (!span.is_recording() || usage == Usage{}) return;
  span.set("gen_ai.usage.input_tokens", usage.input_tokens);
  span.set("gen_ai.usage.output_tokens", usage.output_tokens);
  span.set("gen_ai.usage.cache_read.input_tokens", usage.cached_input_tokens);
  if (usage.cache_write_tokens > 0) span.set("gen_ai.usage.cache_creation.input_tokens", usage.cache_write_tokens);
  if (usage.reasoning_tokens > 0) span.set("gen_ai.usage.reasoning.output_tokens", usage.reasoning_tokens);
  if (price) span.set("confab.cost", price->of(usage));
}

}  // namespace confab
