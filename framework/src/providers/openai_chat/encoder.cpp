#include "providers/openai_chat/encoder.hpp"

#include <confab/provider.hpp>
#include <nlohmann/json.hpp>

#include "providers/sampling.hpp"
#include "providers/wire.hpp"
#include "support/json_writer.hpp"

namespace confab::openai_chat {
namespace {

const char* limit_name(Dialect dialect) { return dialect == Dialect::openai ? "max_completion_tokens" : "max_tokens"; }

void write_user_content(JsonWriter& out, const Message& message) {
  if (!message.has<Image>()) {
    out.value(text_with_notes(message));
    return;
  }
  out.begin_array();
  for (const Part& part : message.parts()) {
    if (const auto* image = part.as<Image>()) {
      out.begin_object().field("type", "image_url");
      out.key("image_url").begin_object().field("url", image_url(*image)).end_object().end_object();
    } else if (const auto* text = part.as<Text>()) {
      out.begin_object().field("type", "text").field("text", text->text).end_object();
    } else if (const auto* note = part.as<Note>()) {
      out.begin_object().field("type", "text").field("text", note_as_text(*note)).end_object();
    }
  }
  out.end_array();
}

void write_calls(JsonWriter& out, const Message& message, Dialect dialect) {
  bool first = true;
  out.key("tool_calls").begin_array();
  for (const Part& part : message.parts()) {
    const auto* call = part.as<ToolCall>();
    if (call == nullptr) continue;
    out.begin_object().field("id", call->id).field("type", "function");
    out.key("function")
        .begin_object()
        .field("name", call->name)
        .field("arguments", object_arguments(*call))
        .end_object();
    out.members_of(part.opaque().json);
    // Gemini wants a signature on the first call of a batch, and takes this one for calls that it did not make.
    if (std::exchange(first, false) && dialect == Dialect::gemini && part.opaque().json.empty()) {
      out.raw(R"("extra_content":{"google":{"thought_signature":"skip_thought_signature_validator"}})");
    }
    out.end_object();
  }
  out.end_array();
}

}  // namespace

Encoder::Encoder(const Model& model, Dialect dialect, const Json& extra_fields) : dialect_(dialect) {
  Json fields = {{"model", model.id}, {"stream", true}, {"stream_options", {{"include_usage", true}}}};
  if (!extra_fields.contains("max_tokens") && !extra_fields.contains("max_completion_tokens")) {
    fields[limit_name(dialect)] = model.max_output;
  }
  for (const auto& field : extra_fields.items()) {
    fields[field.key()] = field.value();
    if (field.value().is_null()) fields.erase(field.key());
  }
  tool_fields_ = take_tool_fields(fields);
  fixed_fields_ = dump_json(fields);
}

std::string Encoder::encode_assistant(const Message& message) const {
  const std::string text = text_with_notes(message);
  JsonWriter out(text.size() + 48);
  out.begin_object().field("role", "assistant").key("content");
  text.empty() ? out.raw("null") : out.value(text);

  bool has_reasoning = false;
  for (const Part& part : message.parts()) {
    const auto* reasoning = part.as<Reasoning>();
    if (reasoning == nullptr || std::exchange(has_reasoning, true)) continue;
    // Its opaque data is the name of the field that it came in.
    out.field(part.opaque().json == R"("reasoning")" ? "reasoning" : "reasoning_content", reasoning->text);
  }
  if (!has_reasoning && dialect_ == Dialect::deepseek) out.field("reasoning_content", "");

  if (message.has<ToolCall>()) write_calls(out, message, dialect_);
  return out.members_of(message.fields().opaque.json).end_object().take();
}

std::string Encoder::encode(const Message& message) const {
  if (message.role() == Role::assistant) return encode_assistant(message);
  JsonWriter out;
  out.begin_object().field("role", to_string(message.role()));
  if (message.role() == Role::user) {
    write_user_content(out.key("content"), message);
  } else {
    const ToolResult& result = *message.parts().front().as<ToolResult>();
    // The protocol has no flag for a failure.
    out.field("tool_call_id", result.call_id).field("content", result.is_error ? "Error: " + result.text : result.text);
  }
  return out.end_object().take();
}

std::string Encoder::encode(const Request& request) const {
  const std::function<std::string(const Message&)> encode_one = [this](const Message& one) { return encode(one); };
  std::size_t size = fixed_fields_.size() + request.system.size() + 256;
  for (const Message& message : request.messages) size += message.wire_form(this, encode_one).size() + 1;

  JsonWriter out(size);
  out.begin_object().members_of(with_sampling(fixed_fields_, request.sampling, limit_name(dialect_)));
  if (!request.tools.empty()) {
    out.members_of(tool_fields_).key("tools").begin_array();
    for (const auto& tool : request.tools) {
      out.begin_object().field("type", "function").key("function").begin_object().field("name", tool->name);
      out.field_if_set("description", tool->description)
          .key("parameters")
          .raw(tool->parameters)
          .end_object()
          .end_object();
    }
    out.end_array();
  }
  out.key("messages").begin_array();
  if (!request.system.empty()) out.begin_object().field("role", "system").field("content", request.system).end_object();
  for (const Message& message : request.messages) out.raw(message.wire_form(this, encode_one));
  return out.end_array().end_object().take();
}

Request with_alternating_roles(Request request) {
  std::vector<Message> merged;
  for (const Message& message : request.messages) {
    if (merged.empty() && message.role() != Role::user) continue;
    if (merged.empty() || message.role() == Role::tool || message.role() != merged.back().role()) {
      // A failed turn can end on a tool's result.
      if (message.role() == Role::user && !merged.empty() && merged.back().role() == Role::tool) {
        merged.emplace_back(Role::assistant, "[No reply.]");
      }
      merged.push_back(message);
      continue;
    }
    std::vector<Part> parts = merged.back().parts();
    parts.insert(parts.end(), message.parts().begin(), message.parts().end());
    merged.back() = message.with_parts(std::move(parts));
  }
  request.messages = std::move(merged);
  return request;
}

}  // namespace confab::openai_chat
