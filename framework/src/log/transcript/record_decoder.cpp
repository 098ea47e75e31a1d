#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error_codes.hpp"
#include "base/time.hpp"
#include "log/transcript/plain_message.hpp"
#include "log/transcript/record.hpp"
#include "log/transcript/shared_fields.hpp"

namespace confab {
namespace {

/// A record wraps metadata and opaque data, which may be as deep as any JSON.
constexpr int record_depth = max_json_depth + 8;

/// Moves the text out, since it may be large.
std::string take_text(Json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() ? std::string() : std::move(found->get_ref<std::string&>());
}

Opaque read_opaque(Json& owner) {
  const auto opaque = owner.find("opaque");
  if (opaque == owner.end()) return {};
  return {take_text(*opaque, "maker"), opaque->contains("data") ? dump_json(opaque->at("data")) : ""};
}

Time take_time(Json& object, const char* key) { return parse_time(take_text(object, key)).value_or(Time()); }

std::vector<Quote> read_quotes(Json& owner) {
  std::vector<Quote> quotes;
  const auto stored = owner.find("quotes");
  if (stored == owner.end()) return quotes;
  for (Json& quote : *stored) {
    const auto number = [&quote](const char* key) { return quote.value(key, std::size_t{0}); };
    const auto named = std::ranges::find(quote_forms, take_text(quote, "form"));
    const auto form =
        named == quote_forms.end() ? Quote::Form::derived : static_cast<Quote::Form>(named - quote_forms.begin());
    quotes.push_back({{take_text(quote, "user"), take_text(quote, "conversation"), take_text(quote, "plugin"),
                       number("number"), take_time(quote, "time")},
                      form,
                      number("at"),
                      number("from"),
                      number("size")});
  }
  return quotes;
}

Part::Content read_content(Json& part) {
  std::string type = take_text(part, "type");
  const auto text = [&part](const char* key) { return take_text(part, key); };
  if (type == "text") return Text{text("text"), part.value("commentary", false), part.value("transcribed", false)};
  if (type == "image")
    return Image{text("media_type"), text("data"), text("url"), text("digest"), part.value("size", std::uint64_t{0}),
                 text("name")};
  if (type == "file") {
    return Attachment{.name = text("name"),
                      .media_type = text("media_type"),
                      .digest = text("digest"),
                      .size = part.value("size", std::uint64_t{0}),
                      .pages = part.value("pages", std::uint32_t{0}),
                      .text_tokens = part.value("text_tokens", std::int64_t{0}),
                      .fault = text("fault"),
                      .fault_may_pass = part.value("may_pass", false),
                      .end_user = text("end_user"),
                      .for_user = part.value("for_user", false)};
  }
  if (type == "tool_call") return ToolCall{text("id"), text("name"), text("arguments"), part.value("transient", false)};
  if (type == "tool_result")
    return ToolResult{text("id"), text("text"), part.value("is_error", false), read_quotes(part)};
  if (type == "reasoning") return Reasoning{text("text")};
  if (type == "note") return Note{text("from"), text("text")};
  return OtherPart{std::move(type)};
}

Record::Body read_message(Json& json, const Record& record) {
  MessageFields fields{.seq = record.seq, .turn = record.turn, .time = record.time};
  const std::string role = take_text(json, "role");
  if (role == "assistant") {
    fields.role = Role::assistant;
  } else if (role == "tool") {
    fields.role = Role::tool;
  } else if (role != "user") {
    return OtherRecord{};
  }
  for (Json& part : json.at("content")) fields.parts.emplace_back(read_content(part), read_opaque(part));
  fields.author = take_text(json, "author");
  if (json.contains("metadata")) fields.metadata = dump_json(json.at("metadata"));
  fields.partial = json.value("partial", false);
  fields.by_operator = json.value("operator", false);
  fields.opaque = read_opaque(json);
  return Message(std::move(fields));
}

std::vector<Change> read_changes(Json& json) {
  std::vector<Change> changes;
  for (Json& change : json["changes"]) changes.push_back({take_text(change, "by"), take_text(change, "what")});
  return changes;
}

std::vector<Call> read_calls(Json& json) {
  std::vector<Call> calls;
  for (Json& call : json["calls"]) calls.push_back(read_call(call));
  return calls;
}

Fill read_fill(Json& json) {
  const auto tokens = [&json](const char* key) { return json.value(key, std::int64_t{0}); };
  return {tokens("window"),
          tokens("system"),
          tokens("tools"),
          tokens("summary"),
          tokens("history"),
          tokens("current"),
          take_text(json, "prefix_break"),
          read_fingerprint(json)};
}

TurnEnd read_turn_end(Json& json) {
  TurnEnd end{.status = Status::failed, .model = take_text(json, "model"), .why = take_text(json, "why")};
  const std::string status = take_text(json, "status");
  for (const Status known : {Status::completed, Status::cancelled}) {
    if (status == to_string(known)) end.status = known;
  }
  const std::string stop = take_text(json, "stop");
  for (const Stop known : {Stop::length, Stop::refusal}) {
    if (stop == to_string(known)) end.stop = known;
  }
  end.usage = read_usage(json["usage"]);
  if (json.contains("measure")) end.measure = read_measure(json.at("measure"));
  end.changes = read_changes(json);
  end.calls = read_calls(json);
  if (json.contains("first_word_ms")) end.first_word = Duration(json.at("first_word_ms").get<std::uint32_t>());
  if (json.contains("fill")) end.fill = read_fill(json.at("fill"));
  if (const auto error = json.find("error"); error != json.end()) {
    end.error.emplace(errc_from_string(take_text(*error, "code")), take_text(*error, "message"));
    end.error->set_refusal(refusal_from_string(error->value("reason", "")));
    end.error->set_retryable(error->value("retryable", false));
  }
  return end;
}

TurnSettings read_settings(Json& json) {
  TurnSettings settings{.instructions = take_text(json, "instructions")};
  for_each_option(settings.sampling, [&json]<class T>(const char* name, std::optional<T>& value) {
    if (json.contains(name)) value = json.at(name).get<T>();
  });
  settings.sampling.stop = json.value("stop", std::vector<std::string>());
  settings.passed_over = json.value("passed_over", std::vector<std::string>());
  settings.end_user = json.value("end_user", "");
  settings.with_bots_tools = !json.value("without_bots_tools", false);
  if (const auto output = json.find("output"); output != json.end())
    settings.output = {dump_json(output->at("schema")), take_text(*output, "name"), take_text(*output, "description")};
  if (json.contains("required_call")) settings.required_call = RequiredCall{take_text(json["required_call"], "tool")};
  for (Json& tool : json["tools"]) {
    settings.tools.push_back({take_text(tool, "name"), take_text(tool, "description"), dump_json(tool["parameters"])});
    if (tool.value("strict", false)) settings.strict_tools.push_back(settings.tools.back().name);
  }
  return settings;
}

Parked read_parked(Json& json) {
  Parked parked{.model = take_text(json, "model")};
  for (Json& call : json["calls"]) {
    const std::string needs = take_text(call, "approve");
    parked.calls.push_back(
        {take_text(call, "id"), needs == "none" ? Approval::none : (needs == "ask" ? Approval::ask : Approval::admin)});
  }
  return parked;
}

Record::Body read_body(Json& json, const Record& record) {
  const std::string kind = take_text(json, "kind");
  const auto text = [&json](const char* key) { return take_text(json, key); };
  if (kind == "message") return read_message(json, record);
  if (kind == "turn_start") return json.contains("id") ? TurnStart{text("id")} : TurnStart{};
  if (kind == "turn_end") return read_turn_end(json);
  if (kind == "note") return Note{text("from"), text("text"), read_quotes(json)};
  if (kind == "step") return Step{read_usage(json["usage"]), read_changes(json), read_calls(json), text("misfit")};
  if (kind == "side_call") return SideCall{text("user"), read_call(json)};
  if (kind == "settings") return read_settings(json);
  if (kind == "parked") return read_parked(json);
  if (kind == "joined") return json.contains("id") ? Joined{text("id")} : Joined{};
  if (kind == "resumed") return Resumed{};
  if (kind == "annex") return Annex{text("name"), json.value("from", Seq{0}), dump_json(json["data"])};
  if (kind == "recovery") return Recovery{};
  if (kind == "tool_start") return ToolStart{text("id"), text("key")};
  if (kind == "cut") return read_cut(json);
  if (kind == "omission") return read_omission(json);
  if (kind == "retraction") return Retraction{json.at("from").get<Seq>()};
  if (kind == "model_choice") return ModelChoice{text("model")};
  if (kind == "handoff") return read_handoff(json);
  if (kind == "summary") {
    return Summary{text("plugin"), json.at("through").get<Seq>(), json.value("replaces", Seq{0}), text("text"),
                   take_time(json, "forgotten")};
  }
  return OtherRecord{};
}

}  // namespace

HandoffMark read_handoff(const Json& fields) {
  HandoffMark mark{Handoff::ended, parse_time(fields.value("since", "")).value_or(Time()), fields.value("by", ""),
                   fields.value("reason", "")};
  for (const Handoff state : {Handoff::waiting, Handoff::taken}) {
    if (fields.value("state", "") == to_string(state)) mark.state = state;
  }
  return mark;
}

Cut read_cut(const Json& fields) { return {fields.at("limit").get<std::string>(), fields.at("first").get<Seq>()}; }

Omission read_omission(const Json& fields) {
  return {fields.at("model").get<std::string>(), fields.at("from").get<Seq>(), fields.at("to").get<Seq>(),
          fields.value("whole", false)};
}

Measure read_measure(const Json& fields) {
  return {fields.at("estimated").get<std::int64_t>(), fields.at("reported").get<std::int64_t>(),
          fields.at("through").get<Seq>(), fields.value("tokenizer", ""), fields.value("from", Seq{0})};
}

Fingerprint read_fingerprint(const Json& fields) {
  const auto digest = [&fields](std::size_t at) { return fields.at("digests").at(at).get<std::uint32_t>(); };
  return {fields.at("model").get<std::string>(), digest(0), digest(1), digest(2), fields.at("first").get<Seq>(),
          fields.at("count").get<std::size_t>(), digest(3)};
}

Call read_call(Json& json) {
  Call call{take_text(json, "model"), take_text(json, "by"), read_usage(json)};
  if (json.contains("cost")) call.cost = json.at("cost").get<double>();
  call.failed = json.value("failed", false);
  call.is_long = json.value("long", false);
  if (json.contains("estimate")) call.estimate = read_estimate(json.at("estimate"));
  return call;
}

Usage read_usage(const Json& fields) {
  const auto count = [&fields](const char* key) {
    return fields.contains(key) ? fields.at(key).get<std::int64_t>() : 0;
  };
  return {count("input_tokens"), count("cached_input_tokens"), count("output_tokens"), count("reasoning_tokens"),
          count("cache_write_tokens")};
}

Estimate read_estimate(const Json& fields) {
  return {fields.at("input_tokens").get<std::int64_t>(), fields.at("output_tokens").get<std::int64_t>(),
          fields.contains("cost") ? std::optional(fields.at("cost").get<double>()) : std::nullopt};
}

Record decode_record(const StoredRecord& stored) {
  if (std::optional<Record> plain = decode_plain_message(stored)) return std::move(*plain);
  try {
    Json json = parse_json(stored.json, record_depth);
    Record record{.seq = stored.seq, .turn = json.at("turn").get<std::uint64_t>()};
    record.time = take_time(json, "time");
    record.body = read_body(json, record);
    return record;
  } catch (const std::exception& error) {
    throw Error(Errc::store_unreadable,
                fmt::format("record {} is damaged ({}); restore the conversation from a backup or an export",
                            stored.seq, error.what()));
  }
}

}  // namespace confab
