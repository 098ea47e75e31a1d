#include <fmt/format.h>

#include <algorithm>

#include "base/json_writer.hpp"
#include "base/time.hpp"
#include "log/transcript/record.hpp"
#include "log/transcript/shared_fields.hpp"

namespace confab {
namespace {

void write_opaque(JsonWriter& out, const Opaque& opaque) {
  if (opaque.maker.empty()) return;
  out.key("opaque").begin_object().field("maker", opaque.maker);
  if (!opaque.json.empty()) out.key("data").raw(opaque.json);
  out.end_object();
}

void write_quotes(JsonWriter& out, const std::vector<Quote>& quotes) {
  if (quotes.empty()) return;
  out.key("quotes").begin_array();
  for (const Quote& quote : quotes) {
    const QuoteSource& source = quote.source;
    out.begin_object().field("user", source.owner).field_if_set("conversation", source.conversation);
    out.field_if_set("plugin", source.plugin).field("number", source.number);
    if (source.time != Time()) out.field("time", format_time(source.time));
    if (quote.form != Quote::Form::plain) out.field("form", quote_forms.at(static_cast<std::size_t>(quote.form)));
    out.field("at", quote.at).field_if_set("from", quote.from).field_if_set("size", quote.size).end_object();
  }
  out.end_array();
}

void write_part(JsonWriter& out, const Part& part) {
  out.begin_object();
  if (const auto* text = part.as<Text>()) {
    out.field("type", "text").field("text", text->text).field_if_set("commentary", text->commentary);
    out.field_if_set("transcribed", text->transcribed);
  } else if (const auto* image = part.as<Image>()) {
    out.field("type", "image").field_if_set("media_type", image->media_type);
    out.field_if_set("data", image->data).field_if_set("url", image->url);
    out.field_if_set("digest", image->digest).field_if_set("size", image->size).field_if_set("name", image->name);
  } else if (const auto* file = part.as<Attachment>()) {
    out.field("type", "file").field("name", file->name).field("media_type", file->media_type);
    out.field_if_set("digest", file->digest)
        .field("size", file->size)
        .field_if_set("pages", std::uint64_t{file->pages});
    out.field_if_set("text_tokens", file->text_tokens).field_if_set("fault", file->fault);
    out.field_if_set("may_pass", file->fault_may_pass);
    out.field_if_set("end_user", file->end_user).field_if_set("for_user", file->for_user);
  } else if (const auto* call = part.as<ToolCall>()) {
    out.field("type", "tool_call").field("id", call->id).field("name", call->name);
    out.field("arguments", call->arguments).field_if_set("transient", call->transient);
  } else if (const auto* result = part.as<ToolResult>()) {
    out.field("type", "tool_result").field("id", result->call_id).field("text", result->text);
    out.field_if_set("is_error", result->is_error);
    write_quotes(out, result->quotes);
  } else if (const auto* reasoning = part.as<Reasoning>()) {
    out.field("type", "reasoning").field("text", reasoning->text);
  } else if (const auto* note = part.as<Note>()) {
    out.field("type", "note").field("from", note->from).field("text", note->text);
  } else {
    out.field("type", part.as<OtherPart>()->type);
  }
  write_opaque(out, part.opaque());
  out.end_object();
}

void write(JsonWriter& out, const Message& message) {
  const MessageFields& fields = message.fields();
  out.field("kind", "message").field("role", to_string(fields.role)).field_if_set("author", fields.author);
  out.key("content").begin_array();
  for (const Part& part : fields.parts) write_part(out, part);
  out.end_array().field_if_set("partial", fields.partial).field_if_set("operator", fields.by_operator);
  if (!fields.metadata.empty()) out.key("metadata").raw(fields.metadata);
  write_opaque(out, fields.opaque);
}

void write_account(JsonWriter& out, const Usage& usage, const std::vector<Change>& changes,
                   const std::vector<Call>& calls) {
  if (!calls.empty()) {
    out.key("calls").begin_array();
    for (const Call& call : calls) write_fields(out.begin_object(), call).end_object();
    out.end_array();
  }
  write_fields(out.key("usage").begin_object(), usage).end_object();
  out.key("changes").begin_array();
  for (const Change& change : changes)
    out.begin_object().field("by", change.by).field("what", change.what).end_object();
  out.end_array();
}

void write(JsonWriter& out, const Step& step) {
  write_account(out.field("kind", "step").field_if_set("misfit", step.misfit), step.usage, step.changes, step.calls);
}

void write(JsonWriter& out, const SideCall& side) {
  write_fields(out.field("kind", "side_call").field("user", side.user), side.call);
}

void write_fill(JsonWriter& out, const Fill& fill) {
  out.key("fill")
      .begin_object()
      .field("window", fill.window)
      .field("system", fill.system)
      .field_if_set("tools", fill.tools);
  out.field_if_set("summary", fill.summary).field_if_set("history", fill.history).field("current", fill.current);
  out.field_if_set("prefix_break", fill.prefix_break);
  write_fields(out, fill.fingerprint).end_object();
}

void write(JsonWriter& out, const TurnEnd& end) {
  out.field("kind", "turn_end").field("status", to_string(end.status));
  out.field_if_set("model", end.model).field_if_set("why", end.why);
  if (end.stop != Stop::end) out.field("stop", to_string(end.stop));
  write_account(out, end.usage, end.changes, end.calls);
  if (end.first_word) out.field("first_word_ms", end.first_word->count());
  if (end.fill) write_fill(out, *end.fill);
  if (end.measure) write_fields(out.key("measure").begin_object(), *end.measure).end_object();
  if (end.error) write_fields(out.key("error").begin_object(), *end.error).end_object();
}

void write(JsonWriter& out, const TurnStart& start) {
  out.field("kind", "turn_start");
  if (start.id) out.field("id", *start.id);
}

void write(JsonWriter& out, const Joined& joined) {
  out.field("kind", "joined");
  if (joined.id) out.field("id", *joined.id);
}

void write(JsonWriter& out, const Summary& summary) {
  out.field("kind", "summary").field("plugin", summary.plugin).field("through", summary.through);
  out.field_if_set("replaces", summary.replaces).field("text", summary.text);
  if (summary.forgotten != Time()) out.field("forgotten", format_time(summary.forgotten));
}

void write(JsonWriter& out, const Note& note) {
  out.field("kind", "note").field("from", note.from).field("text", note.text);
  write_quotes(out, note.quotes);
}

void write(JsonWriter& out, const ToolStart& start) {
  out.field("kind", "tool_start").field("id", start.call_id).field("key", start.key);
}

void write_texts(JsonWriter& out, std::string_view name, const std::vector<std::string>& texts) {
  if (texts.empty()) return;
  out.key(name).begin_array();
  for (const std::string& text : texts) out.value(text);
  out.end_array();
}

template <class T>
void write_if_given(JsonWriter& out, std::string_view name, const std::optional<T>& value) {
  if (!value) return;
  if constexpr (std::floating_point<T>) {
    out.key(name).raw(fmt::to_string(*value));
  } else {
    out.field(name, *value);
  }
}

void write(JsonWriter& out, const TurnSettings& settings) {
  out.field("kind", "settings").field_if_set("instructions", settings.instructions);
  for_each_option(settings.sampling, [&out](const char* name, const auto& value) { write_if_given(out, name, value); });
  write_texts(out, "stop", settings.sampling.stop);
  write_texts(out, "passed_over", settings.passed_over);
  out.field_if_set("end_user", settings.end_user);
  out.field_if_set("without_bots_tools", !settings.with_bots_tools);
  if (const auto& output = settings.output) {
    out.key("output").begin_object().field_if_set("name", output->name);
    out.field_if_set("description", output->description).key("schema").raw(output->schema).end_object();
  }
  if (settings.required_call)
    out.key("required_call").begin_object().field_if_set("tool", settings.required_call->tool).end_object();
  out.key("tools").begin_array();
  for (const ToolSpec& tool : settings.tools) {
    out.begin_object().field("name", tool.name).field("description", tool.description);
    out.field_if_set("strict", std::ranges::count(settings.strict_tools, tool.name) > 0);
    out.key("parameters").raw(tool.parameters).end_object();
  }
  out.end_array();
}

void write(JsonWriter& out, const Parked& parked) {
  out.field("kind", "parked").field_if_set("model", parked.model).key("calls").begin_array();
  for (const Parked::Call& call : parked.calls)
    out.begin_object().field("id", call.id).field("approve", to_string(call.needs)).end_object();
  out.end_array();
}

void write(JsonWriter& out, const Annex& annex) {
  out.field("kind", "annex").field("name", annex.name).field_if_set("from", annex.from).key("data").raw(annex.data);
}

void write(JsonWriter& out, const Resumed&) { out.field("kind", "resumed"); }
void write(JsonWriter& out, const Cut& cut) { write_fields(out.field("kind", "cut"), cut); }
void write(JsonWriter& out, const Omission& omission) { write_fields(out.field("kind", "omission"), omission); }
void write(JsonWriter& out, const Retraction& undone) { out.field("kind", "retraction").field("from", undone.from); }
void write(JsonWriter& out, const ModelChoice& choice) {
  out.field("kind", "model_choice").field("model", choice.model);
}
void write(JsonWriter& out, const HandoffMark& mark) { write_fields(out.field("kind", "handoff"), mark); }
void write(JsonWriter& out, const Recovery&) { out.field("kind", "recovery"); }
void write(JsonWriter& out, const OtherRecord&) { out.field("kind", "other"); }

}  // namespace

std::string_view to_string(Status status) {
  if (status == Status::completed) return "completed";
  if (status == Status::awaiting_approval) return "awaiting_approval";
  return status == Status::failed ? "failed" : "cancelled";
}

std::string_view to_string(Approval approval) {
  if (approval == Approval::none) return "none";
  return approval == Approval::ask ? "ask" : "admin";
}

std::string_view to_string(Stop stop) {
  if (stop == Stop::end) return "end";
  return stop == Stop::length ? "length" : "refusal";
}

std::string_view to_string(Handoff handoff) {
  constexpr std::array<std::string_view, 4> names{"none", "waiting", "taken", "ended"};
  return names.at(static_cast<std::size_t>(handoff));
}

JsonWriter& write_fields(JsonWriter& out, const HandoffMark& mark) {
  out.field("state", to_string(mark.state)).field("since", format_time(mark.since));
  return out.field_if_set("by", mark.by).field_if_set("reason", mark.reason);
}

JsonWriter& write_fields(JsonWriter& out, const Cut& cut) {
  return out.field("limit", cut.limit).field("first", cut.first);
}

JsonWriter& write_fields(JsonWriter& out, const Omission& omission) {
  out.field("model", omission.model).field("from", omission.from).field("to", omission.to);
  return out.field_if_set("whole", omission.whole);
}

JsonWriter& write_fields(JsonWriter& out, const Measure& measure) {
  return out.field("estimated", measure.estimated)
      .field("reported", measure.reported)
      .field_if_set("from", measure.from)
      .field("through", measure.through)
      .field_if_set("tokenizer", measure.tokenizer);
}

JsonWriter& write_fields(JsonWriter& out, const Usage& usage) {
  out.field("input_tokens", usage.input_tokens).field_if_set("cached_input_tokens", usage.cached_input_tokens);
  out.field_if_set("cache_write_tokens", usage.cache_write_tokens);
  return out.field("output_tokens", usage.output_tokens).field_if_set("reasoning_tokens", usage.reasoning_tokens);
}

JsonWriter& write_fields(JsonWriter& out, const Call& call) {
  write_fields(out.field("model", call.model).field_if_set("by", call.by), call.usage);
  write_if_given(out, "cost", call.cost);
  if (call.estimate) write_fields(out.key("estimate").begin_object(), *call.estimate).end_object();
  return out.field_if_set("failed", call.failed).field_if_set("long", call.is_long);
}

JsonWriter& write_fields(JsonWriter& out, const Estimate& estimate) {
  out.field("input_tokens", estimate.input_tokens).field("output_tokens", estimate.output_tokens);
  write_if_given(out, "cost", estimate.cost);
  return out;
}

JsonWriter& write_fields(JsonWriter& out, const Fingerprint& fingerprint) {
  out.field("model", fingerprint.model).field("first", fingerprint.first).field("count", fingerprint.count);
  out.key("digests").begin_array().value(fingerprint.system).value(fingerprint.tools).value(fingerprint.summary);
  return out.value(fingerprint.messages).end_array();
}

JsonWriter& write_fields(JsonWriter& out, const Error& error) {
  return out.field("code", to_string(error.code()))
      .field_if_set("reason", std::string(to_string(error.refusal())))
      .field("message", error.what())
      .field("retryable", error.retryable());
}

StoredRecord encode_record(const Record& record) {
  const auto* message = record.as<Message>();
  JsonWriter out(256 + (message != nullptr ? static_cast<std::size_t>(message->estimated_tokens()) * 4 : 0));
  out.begin_object().field("seq", record.seq).field("turn", record.turn).field("time", format_time(record.time));
  std::visit([&out](const auto& body) { write(out, body); }, record.body);
  return {record.seq, out.end_object().take()};
}

}  // namespace confab
