#include "bot/replay/script.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "log/files/bytes.hpp"

namespace confab::replay {
namespace {

/// About `bytes` of the words of `source`, over and over.
std::string filler_from(std::string source, std::size_t bytes) {
  static const RE2 syntax(R"((\\n|[\s"\\{}\[\]:,])+)");
  RE2::GlobalReplace(&source, syntax, " ");
  source += " and so on ";
  std::string text;
  while (text.size() < bytes) text += source;
  return std::string(shorten(text, std::max<std::size_t>(bytes, 8))) + '.';
}

/// The least that is likely to fit.
Json emptiest_for(const Json& schema) {
  if (!schema.is_object()) return nullptr;
  if (schema.contains("const")) return schema["const"];
  if (schema.contains("enum") && !schema["enum"].empty()) return schema["enum"].front();
  const Json types = schema.value("type", Json("object"));
  const Json type = types.is_array() && !types.empty() ? types.front() : types;
  if (type == "array") return Json::array();
  if (type == "string") return "";
  if (type == "boolean") return false;
  if (type == "integer" || type == "number") return schema.value("minimum", Json(0));
  if (type != "object") return nullptr;
  Json object = Json::object();
  const Json properties = schema.value("properties", Json::object());
  for (const std::string name : schema.value("required", Json::array()))
    object[name] = emptiest_for(properties.value(name, Json()));
  return object;
}

std::string all_text_of(const Reply& reply) {
  std::string text;
  for (const Part& part : reply.parts) {
    if (const auto* words = part.as<Text>()) text += words->text;
    if (const auto* thought = part.as<Reasoning>()) text += thought->text;
    if (const auto* call = part.as<ToolCall>()) text += call->name + ' ' + call->arguments;
  }
  return text;
}

/// It costs nothing, and is neither tried again nor passed to a fallback.
[[noreturn]] void end_as_recorded(const RecordedTurn& turn) {
  Error error(Errc::empty_reply, turn.was_completed() ? "the recorded reply is not accepted, and there is no other"
                                                      : "the recorded turn ended here");
  error.set_unsent();
  error.set_retryable(false);
  throw Error(error);
}

}  // namespace

Reply Script::answer(const Model& model, ModelCall& call) {
  return call.continuity() != nullptr ? next_reply(model, call) : side_reply(model, call.request());
}

void Script::bill(const Counter::Question& question, bool is_as_recorded, Reply& reply) {
  const Counter::Count count = props_.counter.count(question);
  repeated_tokens_ += count.repeated;
  reply.usage = count.usage;
  if (is_as_recorded && question.recorded != nullptr) {
    reply.usage.output_tokens = question.recorded->usage.output_tokens;
    reply.usage.reasoning_tokens = question.recorded->usage.reasoning_tokens;
  } else {
    reply.usage.output_tokens = props_.counter.count_text(question.model, all_text_of(reply));
    reply.usage.reasoning_tokens = 0;
  }
  if (question.reply && watch_) watch_(question.model, question.request, reply.usage, count.is_changed);
}

Reply Script::next_reply(const Model& model, ModelCall& call) {
  const std::size_t at = replies_given_++;
  Evidence& evidence = props_.evidence;
  Reply reply;
  if (at >= turn_.replies.size()) {
    const bool was_refused = turn_.end && turn_.end->error && turn_.end->error->code() == Errc::refused;
    if (!was_refused || at > turn_.replies.size()) end_as_recorded(turn_);
    constexpr double usual_reply_bytes = 800;
    const double bytes =
        evidence.replies > 0 ? evidence.reply_bytes / static_cast<double>(evidence.replies) : usual_reply_bytes;
    reply.parts.emplace_back(Text{filler_from(turn_.opening.back().text(), static_cast<std::size_t>(bytes))});
    ++evidence.doubts.made_up_replies;
    bill({turn_, model, call.request(), props_.environment.clock().now(), at}, false, reply);
    return reply;
  }

  const RecordedReply& recorded = turn_.replies[at];
  if (recorded.message.fields().partial) {
    call.stream_text(recorded.message.text());
    end_as_recorded(turn_);
  }
  reply.parts = recorded.message.parts();
  reply.opaque = recorded.message.fields().opaque;
  bill({turn_, model, call.request(), at == 0 ? turn_.time() : recorded.asked, at,
        recorded.call ? &*recorded.call : nullptr},
       true, reply);
  props_.environment.set_time(recorded.message.fields().time);
  return reply;
}

std::string Script::summary_for(const Model& model, const Request& request, std::int64_t most_words) {
  Evidence& evidence = props_.evidence;
  const std::string transcript = request.messages.back().text();
  // Half of the words that it may take, unless the history has summaries to go by.
  constexpr double bytes_per_word = 6;
  const double most_bytes = bytes_per_word * static_cast<double>(most_words);
  double bytes = std::min(most_bytes / 2, static_cast<double>(transcript.size()) / 2);
  if (evidence.summaries > 0) bytes = evidence.summary_bytes / static_cast<double>(evidence.summaries);
  std::string text = filler_from(transcript, static_cast<std::size_t>(bytes));
  for (int tries = 0; props_.summary_tokens && tries < 2; ++tries) {
    const auto size = std::ssize(text) * *props_.summary_tokens / props_.counter.count_text(model, text);
    text = filler_from(transcript, static_cast<std::size_t>(std::min(size, 16 * *props_.summary_tokens)));
  }
  has_made_up_summary_ = true;
  ++evidence.doubts.made_up_summaries;
  evidence.doubts.made_up_summary_tokens += props_.counter.count_text(model, text);
  return text;
}

// The replies to such calls are not stored, so each is made up by what its request asks for.
Reply Script::side_reply(const Model& model, const Request& request) {
  static const RE2 asks_for_summary(R"(one new summary .* in at most (\d+) words)");
  const Call* recorded = side_calls_made_ < turn_.side_calls.size() ? &turn_.side_calls[side_calls_made_] : nullptr;
  ++side_calls_made_;
  Evidence::Doubts& doubts = props_.evidence.doubts;
  bool is_as_recorded = true;
  std::string text;
  if (std::int64_t most_words = 0; RE2::PartialMatch(request.system, asks_for_summary, &most_words)) {
    is_as_recorded = summaries_given_ < turn_.summaries.size();
    text = is_as_recorded ? turn_.summaries[summaries_given_++] : summary_for(model, request, most_words);
  } else if (request.system.starts_with("You label a message")) {
    // A rule that was chosen by a verdict names it.
    const bool has_verdict = turn_.end && recorded != nullptr && recorded->by == "route";
    text = has_verdict ? turn_.end->why : "?";
    is_as_recorded = has_verdict;
    if (!has_verdict) ++doubts.missing_verdicts;
  } else {
    constexpr std::size_t usual_bytes = 200;
    text = request.output ? dump_json(emptiest_for(parse_json(request.output->schema)))
                          : filler_from(request.messages.back().text(), usual_bytes);
    ++doubts.other_side_calls;
  }
  Reply reply{.parts = {Text{std::move(text)}}};
  bill({turn_, model, request, props_.environment.clock().now(), std::nullopt, recorded}, is_as_recorded, reply);
  return reply;
}

std::optional<ToolResult> Script::result_of(const ToolCall& call) const {
  const Message* message = turn_.result_for(call.id, replies_given_ - 1);
  if (message == nullptr) return std::nullopt;
  const ToolResult& result = *message->parts().front().as<ToolResult>();
  return ToolResult{call.id, result.text, result.is_error};
}

void Script::end_if_a_tool_did(BeforeSend& context) const {
  const std::vector<RecordedReply>& replies = turn_.replies;
  if (replies_given_ > 0 && replies_given_ + 1 == replies.size() && turn_.was_completed() &&
      replies.front().was_called_for && !replies.back().was_called_for)
    context.answer(replies.back().message.text());
}

void Script::settle(BeforeTool& context) const {
  if (context.needs() == Approval::none) return;
  const std::optional<ToolResult> result = result_of(context.call());
  if (result && !result->is_error) return context.approve("the record");
  context.deny(result ? result->text : "not run: the turn ended first");
}

Task<std::string> Script::run_tool(ToolContext& context) const {
  const Message* message = turn_.result_for(context.call().id, replies_given_ - 1);
  if (message == nullptr) throw Error(Errc::not_found, "not run: the turn ended first");
  const ToolResult& result = *message->parts().front().as<ToolResult>();
  if (result.is_error) throw Error(Errc::plugin_failed, result.text);
  for (const Part& part : message->parts()) {
    Attachment file;
    if (const auto* image = part.as<Image>())
      file = {.name = image->name, .media_type = image->media_type, .digest = image->digest};
    if (const auto* other = part.as<Attachment>()) file = *other;
    if (file.digest.empty()) continue;
    file.bytes =
        std::make_shared<const std::string>(co_await read_bytes(props_.store, turn_.conversation, file.digest));
    context.attach(std::move(file));
  }
  co_return result.text;
}

}  // namespace confab::replay
