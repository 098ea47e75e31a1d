#include "openai/objects.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/json_writer.hpp"
#include "base/strings.hpp"
#include "log/outcome/outcome.hpp"

namespace confab::openai {
namespace {

using namespace std::string_view_literals;

void write_input_text(JsonWriter& out, std::string_view text) {
  out.begin_object().field("type", "input_text"sv).field("text", text).end_object();
}

void write_input_parts(JsonWriter& out, const Item& item) {
  for (std::size_t at = 0; at < item.parts.size(); ++at) {
    const Part& part = item.parts[at];
    if (const auto* file = part.as<Attachment>()) {
      out.begin_object().field("type", "input_file"sv).field("filename", file->name);
      out.field("file_id", file_id_of(item.place.conversation, item.seq, at)).end_object();
    }
    if (const auto* text = part.as<Text>()) write_input_text(out, text->text);
    if (const auto* image = part.as<Image>()) {
      out.begin_object().field("type", "input_image"sv).field("detail", "auto"sv).key("image_url");
      out.value(image->url.empty() ? fmt::format("data:{};base64,{}", image->media_type, image->data) : image->url);
      out.end_object();
    }
  }
}

std::int64_t seconds_of(Time time) { return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count(); }

/// OpenAI's list is closed.
std::string_view public_code(Errc code) {
  if (code == Errc::rate_limited) return "rate_limit_exceeded";
  const bool is_the_prompts = code == Errc::refused || code == Errc::request_refused || code == Errc::context_overflow;
  return is_the_prompts ? "invalid_prompt" : "server_error";
}

void write_usage(JsonWriter& out, const Usage& usage) {
  out.key("usage").begin_object().field("input_tokens", usage.input_tokens).key("input_tokens_details").begin_object();
  out.field("cached_tokens", usage.cached_input_tokens).field("cache_write_tokens", 0).end_object();
  out.field("output_tokens", usage.output_tokens).key("output_tokens_details").begin_object();
  out.field("reasoning_tokens", usage.reasoning_tokens).end_object();
  out.field("total_tokens", usage.input_tokens + usage.output_tokens).end_object();
}

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

void write_text_format(JsonWriter& out, const std::optional<OutputFormat>& output, bool is_strict) {
  out.key("text").begin_object().key("format").begin_object();
  if (!output || output->name.empty()) {
    out.field("type", output ? "json_object"sv : "text"sv);
  } else {
    out.field("type", "json_schema"sv).field("name", output->name).field_if_set("description", output->description);
    out.key("schema").raw(output->schema).field("strict", is_strict);
  }
  out.end_object().end_object();
}

void write_request(JsonWriter& out, const Response& response) {
  Json request = parse_json(response.request);
  const Sampling& sampling = response.settings.sampling;
  Json echoed{{"background", request.value("background", false)},
              {"conversation",
               request.value("in_conversation", false) ? Json{{"id", response.conversation.conversation}} : Json()},
              {"instructions", request["instructions"]},
              {"max_output_tokens", or_null(sampling.max_output)},
              {"metadata", request.value("metadata", Json::object())},
              {"parallel_tool_calls", sampling.parallel_tool_calls.value_or(true)},
              {"previous_response_id", request["previous"]},
              {"store", request.value("store", true)},
              {"temperature", or_null(sampling.temperature)},
              {"tool_choice", request.value("tool_choice", Json("auto"))},
              {"top_p", or_null(sampling.top_p)}};
  if (sampling.reasoning_effort || response.reasoning_summary)
    echoed["reasoning"] = {{"effort", or_null(sampling.reasoning_effort)},
                           {"summary", or_null(response.reasoning_summary)}};
  if (sampling.prompt_cache_key) echoed["prompt_cache_key"] = *sampling.prompt_cache_key;
  if (sampling.safety_identifier) echoed["safety_identifier"] = *sampling.safety_identifier;
  if (request.contains("user")) echoed["user"] = request["user"];
  out.members_of(dump_json(echoed));
  write_text_format(out, response.settings.output, !request.value("loose_format", false));
  out.raw(R"("truncation":"auto")");
  out.key("tools").begin_array();
  for (const ToolSpec& tool : response.settings.tools) {
    out.begin_object().field("type", std::string_view("function")).field("name", tool.name);
    out.field_if_set("description", tool.description).key("parameters").raw(tool.parameters);
    out.field("strict", std::ranges::count(response.settings.strict_tools, tool.name) > 0).end_object();
  }
  out.end_array();
}

/// What OpenAI's form has no place for.
void write_extension(JsonWriter& out, const Response& response) {
  out.key("confab").begin_object().field("conversation", response.conversation.conversation);
  if (response.error) out.field("error", to_string(response.error->code()));
  if (response.error) out.field_if_set("reason", std::string(to_string(response.error->refusal())));
  if (!response.awaiting.empty()) write_awaited(out.key("awaiting"), response.awaiting);
  if (!response.unseen.empty()) out.key("unseen").raw(dump_json(response.unseen));
  if (!response.files.empty()) out.key("files").raw(dump_json(sent_files_json(response)));
  out.end_object();
}

void write_result(JsonWriter& out, const Response& response) {
  const std::string_view status = response.status();
  out.field("status", status).key("error");
  if (status == "failed" && response.error) {
    out.begin_object().field("code", public_code(response.error->code()));
    out.field("message", std::string_view(response.error->what())).end_object();
  } else {
    out.raw("null");
  }
  out.key("incomplete_details");
  if (status == "incomplete" && response.has_ended) {
    out.raw(response.stop == Stop::length ? R"({"reason":"max_output_tokens"})" : R"({"reason":"content_filter"})");
  } else {
    out.raw("null");
  }
  if (status == "completed") out.field("completed_at", seconds_of(response.updated));
  out.key("output").begin_array();
  for (const Item& item : response.output) out.raw(item_json(item));
  out.end_array();
  if (response.has_stopped()) write_usage(out, response.usage);
  write_extension(out, response);
}

}  // namespace

std::string citation_json(const std::vector<SentFile>& cited, std::size_t index) {
  JsonWriter out;
  out.begin_object().field("type", "file_citation"sv).field("file_id", cited[index].id);
  return out.field("filename", cited[index].file.name).field("index", index).end_object().take();
}

Json sent_files_json(const Response& response) {
  Json files = Json::array();
  for (const auto& [id, file] : response.files) {
    Json entry{{"filename", file.name}, {"media_type", file.media_type}, {"bytes", file.size}};
    if (!id.empty()) entry["file_id"] = id;
    if (file.bytes) entry["file_data"] = fmt::format("data:{};base64,{}", file.media_type, base64(*file.bytes));
    files.push_back(std::move(entry));
  }
  return files;
}

std::string text_part_json(std::string_view text, const std::vector<SentFile>& cited) {
  JsonWriter out(text.size() + 80);
  out.begin_object().field("type", "output_text"sv).field("text", text).key("annotations").begin_array();
  for (std::size_t index = 0; index < cited.size(); ++index) out.raw(citation_json(cited, index));
  return out.end_array().raw(R"("logprobs":[])").end_object().take();
}

std::string summary_part_json(std::string_view text) {
  return JsonWriter().begin_object().field("type", "summary_text"sv).field("text", text).end_object().take();
}

std::string item_json(const Item& item, bool as_begun) {
  JsonWriter out(item.text.size() + 256);
  out.begin_object().field("id", item.id());
  out.field("status", as_begun ? "in_progress"sv : (item.is_partial ? "incomplete"sv : "completed"sv));
  if (item.is_reasoning) {
    out.field("type", "reasoning"sv).key("summary").begin_array();
    if (!as_begun) out.raw(summary_part_json(valid_utf8(std::string(trimmed(item.text)))));
    out.end_array();
  } else if (item.call) {
    out.field("type", "function_call"sv).field("call_id", item.call->id).field("name", item.call->name);
    out.field("arguments", as_begun ? ""sv : item.call->arguments);
  } else if (item.result) {
    out.field("type", "function_call_output"sv).field("call_id", item.result->call_id).key("output");
    if (item.parts.empty()) return out.value(item.result->text).end_object().take();
    write_input_text(out.begin_array(), item.result->text);
    write_input_parts(out, item);
    out.end_array();
  } else {
    out.field("type", "message"sv).field("role", item.role).key("content").begin_array();
    if (item.role == "user") {
      write_input_parts(out, item);
    } else if (item.role != "assistant") {
      write_input_text(out, item.text);
    } else if (!as_begun) {
      out.raw(text_part_json(item.text, item.cited));
    }
    out.end_array();
  }
  return out.end_object().take();
}

std::string response_json(const Response& response, bool as_begun) {
  JsonWriter out(1024);
  out.begin_object().field("id", response.id()).field("object", std::string_view("response"));
  out.field("created_at", seconds_of(response.created)).field("model", response.conversation.bot);
  if (as_begun) {
    out.raw(R"("status":"in_progress","error":null,"incomplete_details":null,"output":[])");
  } else {
    write_result(out, response);
  }
  write_request(out, response);
  return out.end_object().take();
}

}  // namespace confab::openai
