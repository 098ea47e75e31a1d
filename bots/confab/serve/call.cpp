#include "serve/call.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/text.hpp>
#include <nlohmann/json.hpp>

#include "base/quick.hpp"
#include "base/scope_exit.hpp"
#include "base/strings.hpp"
#include "bot/responses/placement.hpp"
#include "io/server/exchange.hpp"
#include "serve/node.hpp"
#include "serve/url_text.hpp"

namespace confab::serve {
namespace {

/// Well within the time after which proxies drop a silent connection.
constexpr Duration heartbeat = std::chrono::seconds(15);

/// A parsed value takes many times the memory of its text, and finding a key reads all those before it.
void check_width(std::string_view json) {
  constexpr std::size_t max_members = 2'000;
  constexpr std::size_t max_values = 250'000;
  std::vector<std::size_t> members{0};
  std::size_t values = 0;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const char byte = json[at];
    if (byte == '"') {
      for (++at; at < json.size() && json[at] != '"'; ++at) at += json[at] == '\\' ? 1 : 0;
    } else if (byte == '{') {
      members.push_back(0);
    } else if (byte == '}' && members.size() > 1) {
      members.pop_back();
    }
    if ((byte == ':' && ++members.back() > max_members) || ((byte == ',' || byte == '{') && ++values > max_values)) {
      throw HttpError(413, "too_large",
                      fmt::format("a body may have {} values, and an object {}; send less", max_values, max_members));
    }
  }
}

Json parse_body(std::string_view body) {
  if (is_blank(body)) return Json::object();
  check_width(body);
  Json parsed;
  try {
    parsed = parse_json(body);
  } catch (const Error& error) {
    throw HttpError(400, "invalid_json", fmt::format("the body must be a JSON object: {}", error.what()));
  }
  if (!parsed.is_object()) throw HttpError(400, "invalid_json", "the body must be a JSON object");
  return parsed;
}

}  // namespace

Call::Call(Node& node, server::Exchange& exchange, Caller caller, PathParameters parameters)
    : node_(node),
      exchange_(exchange),
      caller_(std::move(caller)),
      parameters_(std::move(parameters)),
      queries_(decode_query(exchange.request().query)) {
  // A visitor is not to choose whether a turn is traced, or what a tool is told.
  if (caller_.trust == Caller::Trust::visitor) return;
  caller_.trace = {std::string(header("traceparent").value_or("")), std::string(header("tracestate").value_or(""))};
}

const std::string& Call::method() const { return exchange_.request().method; }
const std::string& Call::path() const { return exchange_.request().path; }
const Headers& Call::queries() const { return queries_; }
const Headers& Call::headers() const { return exchange_.request().headers; }
std::optional<std::string_view> Call::header(std::string_view name) const { return exchange_.request().header(name); }
const std::string& Call::body() const { return exchange_.request().body; }

std::string Call::target() const {
  const std::string& query = exchange_.request().query;
  return query.empty() ? path() : path() + '?' + query;
}

const std::string& Call::parameter(std::string_view name) const {
  const auto found = parameters_.find(name);
  if (found == parameters_.end()) throw Error(Errc::internal, fmt::format("the route has no parameter {}", name));
  return found->second;
}

std::optional<std::string> Call::query(std::string_view name) const {
  const auto found = std::ranges::find(queries_, name, &Headers::value_type::first);
  return found == queries_.end() ? std::nullopt : std::optional(found->second);
}

Task<Json> Call::json() const {
  Json parsed;
  co_await process_body([&] { parsed = parse_body(body()); });
  co_return parsed;
}

Task<> Call::process_body(std::function<void()> work) const {
  if (body().size() <= quick_bytes) co_return work();
  co_await node_.environment().workers().run(std::move(work));
}

Door Call::bot(std::string_view name) const {
  for (BotService& bot : node_.bots()) {
    if (bot.config().name == name && caller_.may_use(name)) return bot.door(caller_);
  }
  // Throws what every route says of an unknown bot.
  return openai::door_to({}, name);
}

std::vector<Door> Call::bots() const {
  std::vector<Door> doors;
  for (BotService& bot : node_.bots()) {
    if (caller_.may_use(bot.config().name)) doors.push_back(bot.door(caller_));
  }
  return doors;
}

Task<> Call::respond(int status, const Json& json, Headers headers) {
  return exchange_.respond(status, dump_json(json), std::move(headers));
}

Task<> Call::respond_bytes(int status, std::string content_type, std::string bytes, Headers headers) {
  return exchange_.respond(status, std::move(bytes), std::move(headers), std::move(content_type));
}

Task<> Call::begin_stream(std::string content_type, Headers headers, int status) {
  streams_events_ = content_type.starts_with("text/event-stream");
  last_write_ = node_.environment().clock().now();
  // Or nginx would hold the events back.
  headers.emplace_back("X-Accel-Buffering", "no");
  return exchange_.begin_stream(status, std::move(headers), std::move(content_type));
}

Task<bool> Call::write(std::string_view piece) {
  last_write_ = node_.environment().clock().now();
  return exchange_.write(piece);
}

bool Call::client_has_gone() const { return exchange_.client_has_gone(); }

Task<bool> Call::write_event(std::string_view name, std::string_view data) {
  std::string event = name.empty() ? "" : fmt::format("event: {}\n", name);
  if (data.size() > quick_bytes && data.find('\n') == std::string_view::npos &&
      data.find('\r') == std::string_view::npos) {
    event += "data: ";
    co_return co_await write(event) && co_await write(data) && co_await write("\n\n");
  }
  for (const std::string_view line : split(data, '\n')) {
    for (const std::string_view piece : split(line, '\r')) event += fmt::format("data: {}\n", piece);
  }
  event += '\n';
  co_return co_await write(event);
}

Task<bool> Call::wait_for(Signal& signal) {
  if (signal.is_set() || client_has_gone()) co_return !client_has_gone();
  // All that wait for the signal wake with this call, and must take that for a pulse.
  const auto wake = [&signal] {
    if (signal.is_set()) return;
    signal.set();
    signal.reset();
  };
  Clock& clock = node_.environment().clock();
  exchange_.watch_client(wake);
  {
    const ScopeExit unwatch([this] { exchange_.watch_client({}); });
    const Alarm alarm(clock, heartbeat, wake);
    co_await signal.wait();
  }
  if (streams_events_ && std::chrono::abs(clock.now() - last_write_) >= heartbeat / 2) co_await write(":\n\n");
  co_return !client_has_gone();
}

Task<bool> Call::wait_until_set(Signal& signal) {
  while (!signal.is_set()) {
    if (!co_await wait_for(signal)) co_return false;
  }
  co_return true;
}

}  // namespace confab::serve
