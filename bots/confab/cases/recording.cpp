#include "cases/recording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <fstream>
#include <iterator>
#include <nlohmann/json.hpp>

#include "base/error_codes.hpp"
#include "base/json_document.hpp"
#include "base/strings.hpp"
#include "cases/shared_file.hpp"

namespace confab::cases {
namespace {

namespace fs = std::filesystem;

constexpr int recording_format = 1;
/// Stands for whichever provider plays the reply.
constexpr const char* any_maker = "recorded";

std::string content_of(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  return {std::istreambuf_iterator<char>(stream), {}};
}

Error damaged(const fs::path& file, std::string_view fault) {
  return {Errc::invalid_input, fmt::format("{} cannot be read as a recording: {}", file.string(), fault)};
}

/// The reasoning that a message stands for without showing it; see docs/formats/records.md.
std::int64_t unseen_tokens(const Opaque& opaque) {
  const Json data = json_or_null(opaque.json);
  const Json count = data.is_object() ? data.value("reasoning_tokens", Json()) : Json();
  return count.is_number_integer() ? count.get<std::int64_t>() : 0;
}

Opaque opaque_for(std::int64_t unseen, const std::string& maker) {
  return unseen == 0 ? Opaque() : Opaque{maker, fmt::format(R"({{"reasoning_tokens":{}}})", unseen)};
}

template <class Enum>
Enum named(const std::string& name, std::initializer_list<Enum> all) {
  const auto found = std::ranges::find(all, name, [](Enum one) { return to_string(one); });
  if (found == all.end()) throw Error(Errc::invalid_input, fmt::format("{:?} means nothing here", name));
  return *found;
}

void for_each_count(auto& usage, const auto& visit) {
  visit("input_tokens", usage.input_tokens);
  visit("cached_input_tokens", usage.cached_input_tokens);
  visit("cache_write_tokens", usage.cache_write_tokens);
  visit("output_tokens", usage.output_tokens);
  visit("reasoning_tokens", usage.reasoning_tokens);
}

void write_reply(Json& out, const Reply& reply) {
  Json parts = Json::array();
  for (const Part& part : reply.parts) {
    if (const auto* text = part.as<Text>()) parts.push_back({{text->commentary ? "commentary" : "text", text->text}});
    if (const auto* call = part.as<ToolCall>())
      parts.push_back({{"call", call->name}, {"arguments", call->arguments}, {"id", call->id}});
    if (const auto* reasoning = part.as<Reasoning>())
      parts.push_back({{"reasoning", reasoning->text}, {"is_resent", !part.opaque().maker.empty()}});
  }
  out["reply"] = std::move(parts);
  if (reply.stop != Stop::end) out["stop"] = to_string(reply.stop);
  if (const std::int64_t unseen = unseen_tokens(reply.opaque); unseen != 0) out["unseen_tokens"] = unseen;
  for_each_count(reply.usage, [&out](const char* key, std::int64_t count) {
    if (count != 0) out["usage"][key] = count;
  });
}

Reply read_reply(const Json& call) {
  Reply reply{.opaque = opaque_for(call.value("unseen_tokens", std::int64_t{0}), any_maker),
              .stop = named(call.value("stop", "end"), {Stop::end, Stop::length, Stop::refusal})};
  for (const Json& part : call.at("reply")) {
    if (part.contains("call")) {
      reply.parts.emplace_back(ToolCall{part.value("id", ""), part.at("call"), part.value("arguments", "{}")});
    } else if (part.contains("reasoning")) {
      reply.parts.emplace_back(Reasoning{part.at("reasoning")},
                               Opaque{part.value("is_resent", false) ? any_maker : ""});
    } else {
      const bool is_commentary = part.contains("commentary");
      reply.parts.emplace_back(Text{part.at(is_commentary ? "commentary" : "text"), is_commentary});
    }
  }
  const Json usage = call.value("usage", Json::object());
  for_each_count(reply.usage, [&usage](const char* key, std::int64_t& count) {
    count = std::clamp<std::int64_t>(usage.value(key, std::int64_t{0}), 0, 1'000'000'000'000);
  });
  return reply;
}

/// Each request is written as the start of an earlier one and the lines that follow, so a prompt is in the file once.
Json calls_as_json(const std::vector<RecordedCall>& calls) {
  Json written = Json::array();
  std::vector<const RequestLines*> earlier;
  for (const RecordedCall& call : calls) {
    if (!call.is_used) continue;
    Json out{{"turn", call.turn}};
    if (call.is_judges) out["judge"] = true;
    std::ptrdiff_t shared = 0;
    for (std::size_t at = 0; at < earlier.size(); ++at) {
      const std::ptrdiff_t count = std::ranges::mismatch(call.request, *earlier[at]).in1 - call.request.begin();
      if (count <= shared) continue;
      shared = count;
      out["starts_like"] = {{"call", at + 1}, {"lines", count}};
    }
    out["request"] = RequestLines(call.request.begin() + shared, call.request.end());
    if (call.error) {
      out["error"] = to_string(call.error->code());
    } else {
      write_reply(out, call.reply);
    }
    earlier.push_back(&call.request);
    written.push_back(std::move(out));
  }
  return written;
}

RecordedCall read_call(const Json& json, const std::vector<RecordedCall>& earlier) {
  RecordedCall call{.turn = json.at("turn"), .is_judges = json.value("judge", false)};
  if (json.contains("starts_like")) {
    call.request = earlier.at(json["starts_like"].at("call").get<std::size_t>() - 1).request;
    call.request.resize(std::min(call.request.size(), json["starts_like"].at("lines").get<std::size_t>()));
  }
  for (const Json& line : json.at("request")) call.request.push_back(line);
  if (json.contains("error")) {
    call.error.emplace(errc_from_string(json["error"].get<std::string>()),
                       "the model failed so when this was recorded");
  } else {
    call.reply = read_reply(json);
  }
  return call;
}

Json list_as_json(const RecordedTools& list) {
  Json tools = Json::array();
  for (const Tool& tool : list.tools) {
    tools.push_back({{"name", tool.spec.name},
                     {"description", tool.spec.description},
                     {"parameters", tool.spec.parameters},
                     {"approve", to_string(tool.approve)},
                     {"idempotent", tool.idempotent}});
  }
  return {{"source", list.source}, {"turn", list.turn}, {"tools", std::move(tools)}};
}

RecordedTools read_list(const Json& json) {
  RecordedTools list{.source = json.at("source"), .turn = json.at("turn")};
  for (const Json& tool : json.at("tools")) {
    list.tools.push_back({.spec = {tool.at("name"), tool.at("description"), tool.at("parameters")},
                          .idempotent = tool.at("idempotent"),
                          .approve = named(tool.at("approve"), {Approval::none, Approval::ask, Approval::admin})});
  }
  return list;
}

Json run_as_json(const RecordedRun& run) {
  Json out{{"tool", run.tool}, {"arguments", run.arguments}, {run.is_error ? "error" : "result", run.result}};
  for (const Attachment& file : run.files) {
    out["files"].push_back({{"name", file.name},
                            {"media_type", file.media_type},
                            {"for_user", file.for_user},
                            {"data", file.bytes ? base64(*file.bytes) : ""}});
  }
  return out;
}

RecordedRun read_run(const Json& json) {
  const bool is_error = json.contains("error");
  RecordedRun run{json.at("tool"), json.at("arguments"), json.at(is_error ? "error" : "result"), is_error};
  for (const Json& file : json.value("files", Json::array())) {
    std::string bytes = decode_base64(file.at("data").get<std::string>()).value_or("");
    run.files.push_back({.name = file.at("name"),
                         .bytes = std::make_shared<const std::string>(std::move(bytes)),
                         .media_type = file.at("media_type"),
                         .for_user = file.at("for_user")});
  }
  return run;
}

Recording recording_in(const Json& json) {
  Recording recording;
  const Json limits = json.value("limits", Json::object());
  for (const auto& [model, one] : limits.items()) {
    recording.limits[model] = {.max_context = one.at("max_context"),
                               .vision = one.at("vision"),
                               .tools = one.at("tools"),
                               .max_output = one.at("max_output"),
                               .pdf = one.at("pdf")};
  }
  recording.silent_windows = json.value("silent_windows", recording.silent_windows);
  for (const Json& list : json.value("tool_lists", Json::array())) recording.tool_lists.push_back(read_list(list));
  for (const Json& call : json.at("calls")) recording.calls.push_back(read_call(call, recording.calls));
  for (const Json& run : json.value("tool_runs", Json::array())) recording.runs.push_back(read_run(run));
  return recording;
}

}  // namespace

void redact_all(Json& json, const Environment& environment) {
  if (json.is_string()) json = environment.redact_content(json.get<std::string>());
  if (!json.is_structured()) return;
  for (Json& inner : json) redact_all(inner, environment);
}

Reply portable_reply(const Reply& reply, const std::string& maker) {
  Reply portable{.opaque = opaque_for(unseen_tokens(reply.opaque), maker), .stop = reply.stop, .usage = reply.usage};
  for (Part part : reply.parts) {
    if (part.as<OtherPart>() != nullptr) continue;
    const bool is_resent = part.as<Reasoning>() != nullptr && !part.opaque().maker.empty();
    part.set_opaque({is_resent ? maker : ""});
    portable.parts.push_back(std::move(part));
  }
  return portable;
}

fs::path recordings_folder(const fs::path& cases_file) { return fs::path(cases_file).replace_extension("recordings"); }

fs::path recording_file(const fs::path& cases_file, const std::string& name) {
  constexpr std::size_t longest = 60;
  std::string plain;
  for (const unsigned char byte : shorten(name, longest)) {
    const bool is_kept = byte < 0x80 && std::isalnum(byte) != 0;
    if (is_kept || (!plain.empty() && plain.back() != '-'))
      plain += is_kept ? static_cast<char>(std::tolower(byte)) : '-';
  }
  if (plain != name) plain += '_' + digest(name, 8);
  return recordings_folder(cases_file) / (plain + ".json");
}

Json read_recorded_json(const fs::path& file) {
  if (!fs::is_regular_file(file)) return nullptr;
  Json content;
  try {
    content = parse_json(content_of(file));
  } catch (const Error& error) {
    throw damaged(file, error.what());
  }
  if (!content.is_object() || content.value("format", Json()) != recording_format)
    throw damaged(file, "it is not in this release's format");
  return content;
}

bool write_recorded_json(const fs::path& file, const Json& content, Environment& environment) {
  Json whole{{"format", recording_format}};
  whole.update(content);
  redact_all(whole, environment);
  const std::string text = whole.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
  if (fs::is_regular_file(file) && content_of(file) == text) return false;
  fs::create_directories(file.parent_path());
  SharedFile(environment, file).write(text);
  return true;
}

std::optional<Recording> read_recording(const fs::path& file) {
  const Json json = read_recorded_json(file);
  if (json.is_null()) return std::nullopt;
  try {
    return recording_in(json);
  } catch (const std::exception& fault) {
    throw damaged(file, fault.what());
  }
}

bool write_recording(const fs::path& file, const std::string& name, const Recording& recording,
                     Environment& environment) {
  Json json{{"case", name}};
  for (const auto& [model, limits] : recording.limits) {
    json["limits"][model] = {{"max_context", limits.max_context},
                             {"max_output", limits.max_output},
                             {"vision", limits.vision},
                             {"tools", limits.tools},
                             {"pdf", limits.pdf}};
  }
  if (!recording.silent_windows.empty()) json["silent_windows"] = recording.silent_windows;
  for (const RecordedTools& list : recording.tool_lists) json["tool_lists"].push_back(list_as_json(list));
  json["calls"] = calls_as_json(recording.calls);
  for (const RecordedRun& run : recording.runs) {
    if (run.is_used) json["tool_runs"].push_back(run_as_json(run));
  }
  return write_recorded_json(file, json, environment);
}

}  // namespace confab::cases
