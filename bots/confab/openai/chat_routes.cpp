#include <fmt/format.h>

#include <chrono>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/scope_exit.hpp"
#include "bot/chats/keeping.hpp"
#include "bot/responses/starting.hpp"
#include "openai/following.hpp"
#include "openai/kept_chats.hpp"
#include "openai/objects.hpp"
#include "openai/people.hpp"
#include "openai/request.hpp"
#include "openai/routes.hpp"

namespace confab::openai {
namespace {

Json envelope(const Response& response, std::string_view object) {
  Json json{{"id", "chatcmpl-" + response.id().substr(std::string_view("resp_").size())},
            {"object", object},
            {"created", std::chrono::floor<std::chrono::seconds>(response.created).time_since_epoch().count()},
            {"model", response.conversation.bot}};
  if (const std::string& id = response.conversation.conversation; chats::is_kept(id))
    json["confab"]["conversation"] = id;
  if (!response.unseen.empty()) json["confab"]["unseen"] = response.unseen;
  return json;
}

Json last_envelope(const Response& response, std::string_view object) {
  Json json = envelope(response, object);
  if (!response.files.empty()) json["confab"]["files"] = sent_files_json(response);
  return json;
}

Json chat_call(const ToolCall& call) {
  return {{"id", call.id}, {"type", "function"}, {"function", {{"name", call.name}, {"arguments", call.arguments}}}};
}

Json chat_usage(const Usage& usage) {
  return {{"prompt_tokens", usage.input_tokens},
          {"completion_tokens", usage.output_tokens},
          {"total_tokens", usage.input_tokens + usage.output_tokens},
          {"prompt_tokens_details", {{"cached_tokens", usage.cached_input_tokens}}},
          {"completion_tokens_details", {{"reasoning_tokens", usage.reasoning_tokens}}}};
}

std::string_view finish_reason(const Response& response) {
  if (!response.output.empty() && response.output.back().call) return "tool_calls";
  if (response.stop == Stop::end) return "stop";
  return response.stop == Stop::length ? "length" : "content_filter";
}

/// Why a response that has stopped is no completion.
std::optional<Error> fault_of(const Response& response) {
  if (response.awaiting.empty()) return response.error;
  return Error(Errc::refused,
               "the model called a tool that needs approval, which a stateless request cannot wait for; "
               "use /v1/responses");
}

class ChatChunks : public EventWriter {
 public:
  explicit ChatChunks(bool with_usage) : with_usage_(with_usage) {}

  std::string fail(std::string_view code, std::string_view message) override {
    return fmt::format("data: {}\n\n", serve::HttpError(500, std::string(code), std::string(message)).body());
  }

 private:
  using Kind = OutputCursor::Step::Kind;

  void begin(const Response& response) override {
    envelope_ = dump_json(envelope(response, "chat.completion.chunk"));
    add_delta(R"({"role":"assistant","content":""})");
  }

  void write(const Response& response, const OutputCursor::Step& step) override {
    // A client joins the chunks, so here nothing can be taken back.
    if (step.kind == Kind::replaced || step.kind == Kind::item_was_thinking) {
      is_done_ = true;
      out_ += fail("generation_replaced", "the reply so far was withdrawn; send the request again");
    } else if (step.kind == Kind::output_ends) {
      end(response);
    } else if (step.item->is_reasoning) {
      add_reasoning(step);
    } else if (step.kind == Kind::piece) {
      add_text(step.piece);
    } else if (step.kind == Kind::item_begins && step.item->call) {
      Json call = chat_call(*step.item->call);
      call["index"] = calls_++;
      add_delta(dump_json({{"tool_calls", Json::array({std::move(call)})}}));
    } else if (step.kind == Kind::item_begins && std::exchange(has_text_, true)) {
      add_text(between_replies);
    }
  }

  void end(const Response& response) {
    if (const std::optional<Error> fault = fault_of(response)) {
      out_ += fmt::format("data: {}\n\n", serve::HttpError(*fault).body());
      return;
    }
    // Only now is it known what the model was not shown.
    envelope_ = dump_json(last_envelope(response, "chat.completion.chunk"));
    add_delta("{}", dump_json(finish_reason(response)));
    envelope_ = dump_json(envelope(response, "chat.completion.chunk"));
    if (with_usage_) add_chunk(fmt::format(R"("choices":[],"usage":{})", dump_json(chat_usage(response.usage))));
    out_ += "data: [DONE]\n\n";
  }

  /// What was withdrawn stays with the client, as an earlier paragraph.
  void add_reasoning(const OutputCursor::Step& step) {
    if (step.kind != Kind::piece) {
      starts_paragraph_ = has_reasoning_;
    } else if (!step.piece.empty()) {
      if (std::exchange(starts_paragraph_, false)) add_text(between_replies, "reasoning_content");
      add_text(step.piece, "reasoning_content");
      has_reasoning_ = true;
    }
  }

  void add_text(std::string_view text, std::string_view field = "content") {
    add_delta(JsonWriter().begin_object().field(field, valid_utf8(std::string(text))).end_object().take());
  }

  void add_delta(std::string_view delta, std::string_view finish = "null") {
    add_chunk(fmt::format(R"("choices":[{{"index":0,"delta":{},"finish_reason":{}}}])", delta, finish));
  }

  void add_chunk(std::string_view members) {
    out_ +=
        fmt::format("data: {}\n\n", JsonWriter().begin_object().members_of(envelope_).raw(members).end_object().take());
  }

  bool with_usage_;
  std::string envelope_;
  std::size_t calls_ = 0;
  bool has_text_ = false;
  bool has_reasoning_ = false;
  bool starts_paragraph_ = false;
};

Json completion_of(const Response& response) {
  std::vector<std::string_view> texts;
  std::vector<std::string_view> thoughts;
  Json message{{"role", "assistant"}, {"content", nullptr}, {"refusal", nullptr}};
  for (const Item& item : response.output) {
    if (item.call) {
      message["tool_calls"].push_back(chat_call(*item.call));
    } else if (!item.text.empty()) {
      (item.is_reasoning ? thoughts : texts).emplace_back(item.text);
    }
  }
  if (!texts.empty()) message["content"] = fmt::to_string(fmt::join(texts, between_replies));
  if (!thoughts.empty()) message["reasoning_content"] = fmt::to_string(fmt::join(thoughts, between_replies));
  Json completion = last_envelope(response, "chat.completion");
  completion["choices"].push_back({{"index", 0},
                                   {"message", std::move(message)},
                                   {"logprobs", nullptr},
                                   {"finish_reason", finish_reason(response)}});
  completion["usage"] = chat_usage(response.usage);
  return completion;
}

Task<TurnRequest> requested_completion(serve::Call& call) {
  const Json body = co_await call.json();
  const FilesById files = co_await fetch_files(call, body, "messages");
  TurnRequest request;
  co_await call.process_body([&] { request = read_chat_request(body, files); });
  name_person(call, request);
  if (call.node().keeps_chats()) settle_keeping(call, body, request);
  co_return request;
}

/// Apart, so that the request is not kept while the reply streams. `chunks` is set if it is to stream.
Task<std::unique_ptr<Started>> start_completion(serve::Call& call, std::optional<ChatChunks>& chunks) {
  TurnRequest request = co_await requested_completion(call);
  if (request.streams) chunks.emplace(request.streams_usage);
  co_return std::make_unique<Started>(
      co_await (call.node().keeps_chats() ? chats::start_chat : start_response)(call.bots(), std::move(request)));
}

Task<> complete_chat(serve::Call& call) {
  std::optional<ChatChunks> chunks;
  const std::unique_ptr<Started> kept = co_await start_completion(call, chunks);
  Started& started = *kept;
  // Nobody could fetch the rest.
  const ScopeExit abandon([&] {
    if (started.live) started.live->stop->request();
  });
  if (chunks && !started.live) {
    co_await call.begin_stream();
    for (bool stays = true; stays && !chunks->is_done();)
      stays = co_await call.write(chunks->catch_up(started.response, nullptr));
  } else if (chunks) {
    co_await call.begin_stream();
    co_await stream_live_turn(call, started.response, started.live, *chunks);
  } else if (co_await wait_until_stopped(call, started.response, started.live)) {
    throw_if_failed(started.response, false);
    if (const std::optional<Error> fault = fault_of(started.response)) throw Error(*fault);
    const Json completion = completion_of(started.response);
    co_await call.respond(200, completion);
  }
}

}  // namespace

void add_chat_routes(serve::Routes& routes) { routes.add("POST", "/v1/chat/completions", complete_chat); }

}  // namespace confab::openai
