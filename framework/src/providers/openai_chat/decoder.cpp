#include "providers/openai_chat/decoder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "providers/service_error.hpp"
#include "providers/wire.hpp"
#include "support/limits.hpp"
#include "support/strings.hpp"

namespace confab::openai_chat {
namespace {

bool is_one_of(std::string_view key, std::initializer_list<std::string_view> keys) {
  return std::ranges::find(keys, key) != keys.end();
}

Usage read_usage(const JsonView& usage) {
  return {.input_tokens = usage["prompt_tokens"].count(),
          .cached_input_tokens = std::max(usage["prompt_tokens_details"]["cached_tokens"].count(),
                                          usage["prompt_cache_hit_tokens"].count()),
          .output_tokens = usage["completion_tokens"].count(),
          .reasoning_tokens = usage["completion_tokens_details"]["reasoning_tokens"].count()};
}

}  // namespace

Decoder::Progress Decoder::take_event(const SseParser::Event& event) {
  if (const auto text = text_frame_.match(event.data); text && event.name.empty()) {
    take_text(*text);
    return Progress::unfinished;
  }
  if (event.name == "error") throw service_error(0, event.data);
  const std::string_view data = trimmed(event.data);
  if (data == "[DONE]") return Progress::ended;
  return data.empty() || event.name == "ping" ? Progress::unfinished : take_chunk(data);
}

Decoder::Progress Decoder::take_body(std::string_view json) {
  if (take_chunk(json) == Progress::unfinished && text_.empty() && calls_.empty()) {
    throw Error(Errc::bad_response, "the service's answer is not a chat completion; check url");
  }
  return Progress::ended;
}

Decoder::Progress Decoder::take_chunk(std::string_view json) {
  const JsonView chunk = reader_.read(json);
  if (!chunk) throw Error(Errc::bad_response, fmt::format("the service sent something other than JSON: {}", json));
  const JsonView choice = chunk["choices"].front();
  if (chunk["error"] || (!choice && (chunk.front()["error"] || chunk["object"].text() == "error"))) {
    throw service_error(0, json);
  }

  const JsonView delta = choice["delta"];
  take_delta(delta ? delta : choice["message"]);
  const JsonView usage = chunk["usage"];
  if (usage) usage_ = read_usage(usage);
  const std::string_view reason = choice["finish_reason"].text();
  if (reason.empty() && !usage && delta.size() == 1) text_frame_.learn(json, R"("content":")", delta["content"].text());
  if (reason.empty()) return Progress::unfinished;
  take_finish_reason(reason, choice["error"] ? choice["error"].dump() : std::string(reason));
  return Progress::whole;
}

void Decoder::take_finish_reason(std::string_view reason, std::string_view words) {
  if (reason == "error" || reason == "insufficient_system_resource") throw service_error(0, words);
  if (reason == "length") stop_ = Stop::length;
  if (reason == "content_filter") stop_ = Stop::refusal;
}

void Decoder::take_delta(const JsonView& delta) {
  const JsonView content = delta["content"];
  if (!content || delta.size() > 1) take_rare_fields(delta);
  take_text(content.text());
}

void Decoder::take_text(std::string_view text) {
  if (text.empty()) return;
  count_reply_bytes(size_, text.size());
  text_ += text;
  call_.stream_text(text);
}

void Decoder::take_rare_fields(const JsonView& delta) {
  // Some servers send the same reasoning under both names.
  for (const std::string_view field : {"reasoning_content", "reasoning"}) {
    const std::string_view text = delta[field].text();
    if (text.empty()) continue;
    count_reply_bytes(size_, text.size());
    reasoning_ += text;
    reasoning_field_ = field;
    call_.stream_reasoning(text);
    break;
  }
  for (const auto& [key, value] : delta.members()) {
    if (value.size() == 0) continue;
    if (key == "refusal") {
      stop_ = Stop::refusal;
      take_text(value.text());
    } else if (key == "tool_calls") {
      for (const JsonView& piece : value.items()) take_call(piece, piece["function"]);
    } else if (key == "function_call") {
      take_call({}, value);
    } else if (key == "reasoning_details") {
      for (const JsonView& piece : value.items()) take_reasoning_detail(piece);
    } else if (!is_one_of(key,
                          {"role", "content", "reasoning", "reasoning_content", "annotations", "audio", "token_ids"})) {
      extras_[std::string(key)] = keep(value);
    }
  }
}

Json Decoder::keep(const JsonView& value) {
  const std::string json = value.dump();
  count_reply_bytes(size_, json.size());
  return parse_json(json);
}

Decoder::Call& Decoder::call_for(const JsonView& piece, const JsonView& function) {
  const auto index = piece["index"].integer();
  const std::string_view id = piece["id"].text();
  const std::string_view name = function["name"].text();
  const bool is_named = !name.empty();
  const auto continues = [&](const Call& known) {
    const bool other_id = !id.empty() && !known.call.id.empty() && id != known.call.id;
    // Some servers number every call 0, so a name with a new id opens a call even at a known index.
    const bool is_another = !known.call.arguments.empty() || (!known.call.name.empty() && name != known.call.name);
    if (index) return known.index == index && !(other_id && is_named && is_another);
    return id.empty() ? !is_named || known.call.name.empty() : id == known.call.id;
  };
  const auto found = std::find_if(calls_.rbegin(), calls_.rend(), continues);
  if (found != calls_.rend()) return *found;
  if (calls_.size() == limits::calls_per_reply) {
    throw Error(Errc::too_large, fmt::format("the reply calls more than {} tools at once", limits::calls_per_reply));
  }
  return calls_.emplace_back(Call{.index = index});
}

void Decoder::take_call(const JsonView& piece, const JsonView& function) {
  Call& known = call_for(piece, function);
  if (const auto id = piece["id"].text(); !id.empty()) known.call.id = id;
  if (const auto name = function["name"].text(); !name.empty()) known.call.name = name;
  const JsonView arguments = function["arguments"];
  const std::string more = arguments.is_object() ? arguments.dump() : std::string(arguments.text());
  count_reply_bytes(size_, more.size());
  known.call.arguments += more;
  for (const auto& [key, value] : piece.members()) {
    if (value && !is_one_of(key, {"index", "id", "type", "function"})) known.extras[std::string(key)] = keep(value);
  }
}

void Decoder::take_reasoning_detail(const JsonView& piece) {
  if (!piece.is_object()) return;
  Json fragment = keep(piece);
  Json& details = extras_["reasoning_details"];
  const auto same = [&](const char* key) { return details.back().value(key, Json()) == fragment.value(key, Json()); };
  // An encrypted entry comes whole; text comes in fragments that share its type and index.
  if (details.empty() || fragment.contains("data") || !same("type") || !same("index")) {
    details.push_back(std::move(fragment));
    return;
  }
  for (const auto& field : fragment.items()) {
    Json& known = details.back()[field.key()];
    if (is_one_of(field.key(), {"text", "summary"}) && known.is_string() && field.value().is_string()) {
      known.get_ref<std::string&>() += field.value().get_ref<const std::string&>();
    } else if (known.is_null() || (!field.value().is_null() && field.value() != Json(""))) {
      known = field.value();
    }
  }
}

Reply Decoder::finish() {
  const auto opaque = [this](const Json& extras) {
    return extras.empty() ? Opaque{} : Opaque{maker_, dump_json(extras)};
  };
  Reply reply{.opaque = opaque(extras_), .stop = stop_, .usage = usage_};
  if (!reasoning_.empty()) {
    reply.parts.emplace_back(Reasoning{std::move(reasoning_)}, Opaque{maker_, fmt::format("\"{}\"", reasoning_field_)});
  }
  if (!text_.empty()) reply.parts.emplace_back(Text{std::move(text_)});
  for (Call& known : calls_) reply.parts.emplace_back(std::move(known.call), opaque(known.extras));
  return reply;
}

}  // namespace confab::openai_chat
