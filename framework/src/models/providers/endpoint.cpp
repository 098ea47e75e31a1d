#include "models/providers/endpoint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "base/time.hpp"
#include "io/net/http_parser.hpp"
#include "io/net/url.hpp"
#include "models/providers/pace.hpp"
#include "models/providers/service_error.hpp"

namespace confab {
namespace {

using Progress = EventDecoder::Progress;

constexpr std::size_t error_body_bytes = 64 * limits::kib;
/// How long to wait for what follows a whole reply: its usage, and then the end that lets the connection be reused.
constexpr Duration patience_for_usage = std::chrono::seconds(3);
constexpr Duration patience_for_end = std::chrono::milliseconds(200);

void set_header(Headers& headers, const std::string& name, std::string value) {
  std::erase_if(headers, [&name](const auto& header) { return boost::iequals(header.first, name); });
  headers.emplace_back(name, std::move(value));
}

bool is_lost_connection(const Error& error) {
  return error.code() == Errc::timeout || error.code() == Errc::stream_broken;
}

/// Comments and pings show that a slow service is alive, but cannot keep a turn waiting for ever.
constexpr int silences_between_events = 10;

Task<Progress> read_events(HttpResponse& response, EventDecoder& decoder, Clock& clock, Duration patience) {
  Time last_event = clock.now();
  EventFeed feed(decoder);
  Pace pace;
  try {
    while (feed.progress() != Progress::ended) {
      if (feed.progress() == Progress::unfinished) {
        if (const Duration rest = pace.rest(clock.now(), decoder.tolerated_delay()); rest > Duration())
          co_await response.let_gather(rest);
      }
      const Duration longest =
          feed.progress() == Progress::whole ? patience_for_usage : patience * silences_between_events;
      const Time asked = clock.now();
      const Duration left = longest - (asked - last_event);
      if (left <= Duration()) {
        throw Error(
            Errc::timeout,
            fmt::format("the service sent nothing but signs of life for {}; if it is just slow, raise idle_timeout",
                        format_duration(longest)));
      }
      const std::string_view piece = co_await response.read(std::min(patience, left));
      if (piece.empty()) co_return feed.finish();
      pace.note_wait(clock.now() - asked);
      if (feed.take(piece)) last_event = clock.now();
    }
    co_await response.read(patience_for_end);
  } catch (const Error& error) {
    if (!is_lost_connection(error) || feed.break_off() == Progress::unfinished) throw;
  }
  co_return feed.progress();
}

}  // namespace

std::vector<Option> Endpoint::describe(std::string default_url, std::vector<std::string> schemes) {
  return {
      Option::url("url", "The service's address.", std::move(schemes)).defaults_to(std::move(default_url)),
      Option::secret("api_key", "The service's key, if it needs one."),
      Option::map_of(Option::secret("headers", "Further HTTP headers.")),
      Option::path("ca_file", "PEM certificates to trust beside the system's."),
      Option::duration("idle_timeout", "The longest silence to wait out.").defaults_to("120s"),
      Option::json("options", "Further fields of each request, passed on as they are."),
  };
}

Endpoint::Endpoint(Environment& environment, const Options& options, const std::string& key_header,
                   const std::string& key_prefix)
    : environment_(environment), base_{.url = options.text("url"), .headers = {{"User-Agent", "confab"}}} {
  if (options.has("idle_timeout")) base_.idle_timeout = options.duration("idle_timeout");
  if (options.has("ca_file")) base_.ca_file = options.path("ca_file");
  const auto checked = [&](std::string_view option, const auto& step) {
    try {
      step();
      request_head("GET", "/", host_, base_.headers, 0);
    } catch (const Error& error) {
      options.refuse(option, error.what());
    }
  };
  checked("url", [&] { host_ = Url::parse(base_.url).host; });
  if (options.has("api_key") && !options.secret("api_key").empty()) {
    checked("api_key", [&] { set_header(base_.headers, key_header, key_prefix + options.secret("api_key").reveal()); });
  }
  for (const auto& header : options.map("headers")) {
    checked("headers", [&] { set_header(base_.headers, header.first, header.second.secret().reveal()); });
  }
}

std::string Endpoint::maker(std::string_view provider, std::string_view model) const {
  return fmt::format("{} {} {}", provider, Url::parse(base_.url).host_header(), model);
}

HttpRequest Endpoint::request(std::string method, std::string_view path, std::string body) const {
  HttpRequest request = base_;
  request.method = std::move(method);
  request.url = with_path(base_.url, path);
  if (!body.empty()) request.headers.emplace_back("Content-Type", "application/json");
  request.body = std::move(body);
  return request;
}

Task<std::unique_ptr<HttpResponse>> Endpoint::send(const HttpRequest& request) const {
  auto response = co_await environment_.network().send(request);
  if (response->status() / 100 == 2) co_return response;
  const Error refusal = co_await read_refusal(*response, request.idle_timeout);
  throw Error(refusal);
}

Task<std::unique_ptr<WebSocket>> Endpoint::open_websocket(const HttpRequest& request,
                                                          std::size_t max_message_bytes) const {
  Upgrade upgrade = co_await environment_.network().open_websocket(request, max_message_bytes);
  if (upgrade.socket) co_return std::move(upgrade.socket);
  const Error refusal = co_await read_refusal(*upgrade.refusal, request.idle_timeout);
  throw Error(refusal);
}

Task<Error> Endpoint::read_refusal(HttpResponse& response, Duration patience) const {
  std::string body;
  try {
    body = co_await response.read_all(error_body_bytes, std::min(patience, patience_for_usage));
  } catch (const Error& error) {
    // The status says enough.
    if (!is_lost_connection(error)) throw;
  }
  if (body.size() == error_body_bytes) {
    // The limit may have cut a quoted secret, whose first half no redactor would know.
    body = shorten(environment_.redact(std::move(body)), limits::kib);
  }
  co_return service_error(response, body, environment_.clock().now());
}

Task<> Endpoint::stream(HttpRequest request, EventDecoder& decoder, TraceContext trace) const {
  pass_on(trace, request);
  const auto response = co_await send(request);
  // It holds the whole window, and the reply may stream for minutes.
  std::string().swap(request.body);
  const std::string_view type = response->header("content-type").value_or("");
  if (type.starts_with("text/html")) {
    throw Error(Errc::bad_response, fmt::format("{} answered with a web page, not a model's reply; check url", host_));
  }
  const Progress progress =
      type.starts_with("application/json")
          ? take_whole_body(co_await response->read_all(limits::stream_event_bytes, request.idle_timeout), decoder)
          : co_await read_events(*response, decoder, environment_.clock(), request.idle_timeout);
  if (progress == Progress::unfinished) {
    throw Error(Errc::stream_broken, fmt::format("{} ended its answer before the reply was finished", host_));
  }
}

void pass_on(const TraceContext& trace, HttpRequest& request) {
  for (auto& [name, value] : trace.fields()) set_header(request.headers, name, std::move(value));
}

Json extra_request_fields(const Options& options, std::initializer_list<std::string_view> reserved) {
  Json fields = options.has("options") ? options.json("options") : Json::object();
  for (const std::string_view key : reserved) {
    if (fields.contains(key))
      options.refuse("options", fmt::format("confab sets `{}` itself; take it out of `options`", key));
  }
  return fields;
}

}  // namespace confab
