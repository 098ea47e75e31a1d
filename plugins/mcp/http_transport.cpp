#include <fmt/format.h>

#include <algorithm>
#include <confab/sse.hpp>

#include "param_headers.hpp"
#include "transport.hpp"

namespace confab::mcp {
namespace {

/// Callers set the deadlines, and a stream of events may be silent for long.
constexpr Duration patience = std::chrono::hours(24);
constexpr Duration time_to_close = std::chrono::seconds(2);
constexpr Duration usual_retry = std::chrono::seconds(1);

bool is_stream(const HttpResponse& response) {
  return response.status() == 200 && response.header("content-type").value_or("").starts_with("text/event-stream");
}

/// Such a status says nothing of the request or of the server's era.
void check_status(int status) {
  if (status == 401 || status == 403) {
    throw Error(Errc::unauthorized, fmt::format("it answered HTTP {}; check the token under `headers`", status));
  }
  if (status / 100 == 3) {
    throw Error(Errc::bad_response,
                fmt::format("it answered HTTP {}, a redirect; set `url` to the final address", status));
  }
  if (status == 429 || status >= 500) throw Error(Errc::unavailable, fmt::format("it answered HTTP {}", status));
}

class HttpTransport : public Transport {
 public:
  HttpTransport(Environment& environment, HttpRequest base, Sender sender)
      : environment_(environment), base_(std::move(base)), sender_(std::move(sender)) {
    base_.idle_timeout = patience;
  }

  [[nodiscard]] bool is_http() const override { return true; }

  Task<Json> request(Json message, Headers headers) override {
    const std::unique_ptr<HttpResponse> response = co_await post(message, std::move(headers));
    if (message["method"] == "initialize") session_ = response->header("mcp-session-id").value_or("");
    try {
      if (is_stream(*response)) co_return co_await follow(*response, message["id"]);
    } catch (const Error& error) {
      // What was refused, or never left, was a later request, such as the one that resumes the stream.
      if (error.code() == Errc::unauthorized) throw Error(Errc::stream_broken, "it refused to go on with its reply");
      if (error.unsent()) throw Error(error.code(), error.what());
      throw;
    }

    const std::string body = co_await response->read_all(max_message_bytes + 1, patience);
    if (body.size() > max_message_bytes) throw Error(Errc::too_large, "it sent a message of more than 16 MiB");
    std::vector<Json> answers = messages_in(body);
    std::erase_if(answers, [](const Json& answer) { return answer.contains("method"); });
    const Json nothing = {
        {"error", {{"message", fmt::format("HTTP {} without a response; check `url`", response->status())}}}};
    const Json& answer = answers.empty() ? nothing : answers.front();
    // The protocol says 404, but servers on its own SDKs say 400: with this code, or in plain text.
    const bool is_vague = answers.empty() || member(member(answer, "error"), "code") == -32000;
    if (!session_.empty() && (response->status() == 404 || (response->status() == 400 && is_vague))) {
      break_off("it has forgotten its session");
      throw SessionLost();
    }
    co_return answer;
  }

  Task<> send(Json message) override {
    const std::unique_ptr<HttpResponse> response = co_await post(message, {});
    if (!is_stream(*response)) co_await response->read_all(4096, patience);
  }

  Task<bool> listen() override {
    const std::unique_ptr<HttpResponse> response = co_await get("");
    if (!is_stream(*response)) co_return false;
    Place place;
    co_await read_events(*response, nullptr, place);
    co_return true;
  }

  Task<> close() override {
    if (session_.empty() || !fault.empty()) co_return;
    const HttpRequest request = prepare("DELETE");
    co_await attempt(end_session(request));
  }

 private:
  /// How to resume a stream.
  struct Place {
    std::string last_id;
    Duration retry = usual_retry;
  };

  [[nodiscard]] HttpRequest prepare(std::string method) const {
    HttpRequest request = base_;
    request.method = std::move(method);
    if (!legacy_version.empty()) request.headers.emplace_back("MCP-Protocol-Version", legacy_version);
    if (!session_.empty()) request.headers.emplace_back("Mcp-Session-Id", session_);
    return request;
  }

  Task<std::unique_ptr<HttpResponse>> transmit(const HttpRequest& request) {
    return sender_ ? sender_(request) : environment_.network().send(request);
  }

  Task<> end_session(const HttpRequest& request) {
    co_await within(environment_, time_to_close, [&]() -> Task<> { co_await transmit(request); });
  }

  Task<std::unique_ptr<HttpResponse>> post(const Json& message, Headers headers) {
    HttpRequest request = prepare("POST");
    request.is_repeatable = text_of(message, "method") != "tools/call";
    request.body = dump_json(message);
    headers.emplace_back("Content-Type", "application/json");
    headers.emplace_back("Accept", "application/json, text/event-stream");
    const Json& params = member(message, "params");
    if (const std::string version = text_of(member(params, "_meta"), version_key); !version.empty()) {
      headers.emplace_back("MCP-Protocol-Version", version);
      headers.emplace_back("Mcp-Method", text_of(message, "method"));
      if (params.contains("name")) headers.emplace_back("Mcp-Name", header_value(text_of(params, "name")));
    }
    std::ranges::move(headers, std::back_inserter(request.headers));
    std::unique_ptr<HttpResponse> response = co_await transmit(request);
    check_status(response->status());
    co_return response;
  }

  Task<std::unique_ptr<HttpResponse>> get(std::string last_id) {
    HttpRequest request = prepare("GET");
    request.headers.emplace_back("Accept", "text/event-stream");
    if (!last_id.empty()) request.headers.emplace_back("Last-Event-ID", last_id);
    co_return co_await transmit(request);
  }

  /// A legacy server may end a stream early, and go on in another.
  Task<Json> follow(HttpResponse& first, const Json& id) {
    Place place;
    Json answer = co_await read_events(first, id, place);
    while (answer.is_null() && !place.last_id.empty() && !legacy_version.empty()) {
      co_await environment_.clock().sleep(std::max(place.retry, Duration(10)));
      const std::unique_ptr<HttpResponse> next = co_await get(place.last_id);
      if (!is_stream(*next)) break;
      answer = co_await read_events(*next, id, place);
    }
    if (answer.is_null()) throw Error(Errc::stream_broken, "its reply broke off");
    co_return answer;
  }

  /// Gives the response to `id`, or null if the stream ends first.
  Task<Json> read_events(HttpResponse& response, const Json& id, Place& place) {
    SseParser events;
    FloodGauge flood(environment_.clock());
    for (bool has_ended = false; !has_ended;) {
      const std::string_view bytes = co_await read_piece(response);
      has_ended = bytes.empty();
      flood.count(bytes.size());
      events.feed(has_ended ? "\n\n" : bytes);
      while (const std::optional<SseParser::Event> event = events.next()) {
        flood.count(0);
        for (Json& message : messages_in(event->data)) {
          if (!message.contains("method")) {
            if (!id.is_null() && member(message, "id") == id) co_return std::move(message);
          } else if (Json reply = hear(message); !reply.is_null()) {
            co_await send(std::move(reply));
          }
        }
      }
      // An event that was cut short must come again.
      if (!has_ended && !events.last_id().empty()) place.last_id = events.last_id();
      place.retry = events.retry().value_or(place.retry);
    }
    co_return nullptr;
  }

  static Task<std::string_view> read_piece(HttpResponse& response) {
    try {
      co_return co_await response.read(patience);
    } catch (const Error& error) {
      if (error.code() != Errc::stream_broken) throw;
    }
    co_return std::string_view();
  }

  Environment& environment_;
  HttpRequest base_;
  Sender sender_;
  std::string session_;
};

}  // namespace

std::shared_ptr<Transport> make_http(Environment& environment, HttpRequest base, Sender sender) {
  return std::make_shared<HttpTransport>(environment, std::move(base), std::move(sender));
}

}  // namespace confab::mcp
