#include "connection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <confab/backoff.hpp>
#include <set>

namespace confab::mcp {
namespace {

constexpr const char* modern_version = "2026-07-28";
constexpr std::array<std::string_view, 4> legacy_versions{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"};
constexpr int header_mismatch = -32020;
constexpr int capability_missing = -32021;
constexpr int unsupported_version = -32022;

/// A legacy server on stdio may pass over a request that it does not know.
constexpr Duration silence = std::chrono::seconds(3);
constexpr std::size_t max_pages = 100;
constexpr std::size_t max_tools = 1000;
constexpr std::size_t max_input_requests = 100;
constexpr int max_rounds = 10;

Json client_info() { return {{"name", "confab"}, {"version", "1"}}; }

bool lists(const Json& versions, std::string_view version) {
  return std::any_of(versions.begin(), versions.end(), [version](const Json& other) { return other == version; });
}

const Json& error_code(const Json& response) { return member(member(response, "error"), "code"); }

void throw_if_refused(const Json& response, const Environment& environment) {
  if (!member(response, "error").is_null()) throw Refusal(response["error"], environment);
}

/// Nobody is there to fill in a form, so each is declined.
void add_continuation(const Json& result, Json& params) {
  if (member(result, "inputRequests").size() > max_input_requests)
    throw Error(Errc::too_large, fmt::format("it asks for more than {} inputs at once", max_input_requests));
  for (const auto& [key, request] : member(result, "inputRequests").items()) {
    if (member(request, "method") != "elicitation/create") {
      throw Error(Errc::bad_response, "it asks for input that confab cannot give");
    }
    params["inputResponses"][key] = {{"action", "decline"}};
  }
  if (result.contains("requestState")) params["requestState"] = result["requestState"];
}

}  // namespace

Refusal::Refusal(const Json& error, const Environment& environment)
    : Error(
          Errc::request_refused,
          excerpt(environment.redact(error.contains("message") ? text_of(error, "message") : dump_json(error)), 2000)) {
}

Task<Json> Connection::exchange(std::string method, Json params, Headers headers) {
  if (is_modern_) {
    params["_meta"].update({{version_key, modern_version},
                            {"io.modelcontextprotocol/clientCapabilities", Json::object()},
                            {"io.modelcontextprotocol/clientInfo", client_info()}});
  }
  const std::int64_t id = ++last_id_;
  Json message = {{"jsonrpc", "2.0"}, {"id", id}, {"method", method}, {"params", std::move(params)}};
  try {
    co_return co_await transport_->request(std::move(message), std::move(headers));
  } catch (...) {
    if (method == "tools/call" && Error::from(std::current_exception()).code() == Errc::cancelled) tell_cancelled(id);
    throw;
  }
}

void Connection::tell_cancelled(std::int64_t id) {
  // There, closing the stream has said it.
  if (is_modern_ && transport_->is_http()) return;
  const Json notice = {{"jsonrpc", "2.0"}, {"method", "notifications/cancelled"}, {"params", {{"requestId", id}}}};
  tasks_.start_now([self = shared_from_this(), notice]() -> Task<> {
    co_await within(self->environment_, silence, [&]() -> Task<> { co_await attempt(self->transport_->send(notice)); });
  });
}

Task<> Connection::open(bool probe) {
  if (probe && co_await discover()) co_return;
  if (co_await initialize()) co_return;
  // It was only slow to start.
  if (!co_await discover()) throw Error(Errc::bad_response, "it speaks no version of the protocol that confab knows");
}

Task<bool> Connection::discover() {
  is_modern_ = true;
  Json response;
  const auto probe = [&]() -> Task<> { response = co_await exchange("server/discover", Json::object()); };
  transport_->is_http() ? co_await probe() : static_cast<void>(co_await within(environment_, silence, probe));
  if (error_code(response) == unsupported_version &&
      lists(member(member(response["error"], "data"), "supported"), modern_version)) {
    co_await probe();
  }
  if (error_code(response) == header_mismatch || error_code(response) == capability_missing)
    throw Refusal(response["error"], environment_);
  is_modern_ = lists(member(member(response, "result"), "supportedVersions"), modern_version);
  if (is_modern_) take_capabilities(response["result"]);
  co_return is_modern_;
}

Task<bool> Connection::initialize() {
  const Json params = {
      {"protocolVersion", legacy_versions.front()}, {"capabilities", Json::object()}, {"clientInfo", client_info()}};
  const Json response = co_await exchange("initialize", params);
  if (error_code(response) == unsupported_version) co_return false;
  throw_if_refused(response, environment_);
  const std::string version = text_of(member(response, "result"), "protocolVersion");
  if (std::ranges::count(legacy_versions, version) == 0) {
    throw Error(Errc::bad_response,
                fmt::format("it speaks version {:?} of the protocol, which confab does not", shorten(version, 40)));
  }
  transport_->legacy_version = version;
  const Json done = {{"jsonrpc", "2.0"}, {"method", "notifications/initialized"}};
  co_await transport_->send(done);
  take_capabilities(response["result"]);
  co_return true;
}

void Connection::take_capabilities(const Json& result) {
  if (member(member(member(result, "capabilities"), "tools"), "listChanged") != true) return;
  stop_watching_ = tasks_.spawn([self = shared_from_this()] { return self->watch_for_changes(); });
}

Task<> Connection::watch_for_changes() {
  const Json wanted = {{"notifications", {{"toolsListChanged", true}}}};
  bool is_offered = true;
  const auto watch = [&]() -> Task<> {
    is_offered = is_modern_ ? !(co_await exchange("subscriptions/listen", wanted)).contains("error")
                            : co_await transport_->listen();
  };
  for (Backoff backoff(std::chrono::seconds(1), std::chrono::minutes(1)); fault().empty();) {
    const std::optional<Error> failure = co_await attempt(watch());
    if (!is_offered || (failure && failure->code() == Errc::unauthorized)) break;
    co_await environment_.clock().sleep(backoff.next());
    // A change in between went unheard.
    transport_->tools_changed = true;
  }
  stop_watching_ = nullptr;
}

bool Connection::has_stale_list() const {
  if (!list_expiry_ || transport_->tools_changed) return true;
  return is_modern_ && !stop_watching_ && environment_.clock().now() >= *list_expiry_;
}

Task<std::map<std::string, Json>> Connection::list_tools() {
  transport_->tools_changed = false;
  list_expiry_.reset();
  std::map<std::string, Json> tools;
  std::set<Json> cursors;
  Json params = Json::object();
  while (true) {
    const Json response = co_await exchange("tools/list", params);
    throw_if_refused(response, environment_);
    const Json& page = member(response, "result");
    for (const Json& tool : member(page, "tools")) take_tool(tool, tools);
    if (tools.size() > max_tools || cursors.size() >= max_pages) {
      throw Error(Errc::too_large, fmt::format("it lists more than {} tools or {} pages", max_tools, max_pages));
    }
    // The empty text is a cursor too.
    const Json& cursor = params["cursor"] = member(page, "nextCursor");
    if (!cursor.is_null() && cursors.insert(cursor).second) continue;
    const Json& lifetime = member(page, "ttlMs");
    list_expiry_ =
        environment_.clock().now() + Duration(lifetime.is_number_unsigned()
                                                  ? std::min<std::uint64_t>(lifetime.get<std::uint64_t>(), 86'400'000)
                                                  : 0);
    co_return tools;
  }
}

void Connection::take_tool(const Json& tool, std::map<std::string, Json>& tools) {
  const std::string name = text_of(tool, "name");
  if (name.empty() || member(member(tool, "execution"), "taskSupport") == "required") return;
  try {
    if (is_modern_ && transport_->is_http()) param_headers_[name] = param_headers_in(member(tool, "inputSchema"));
    tools.emplace(name, tool);
  } catch (const Error& error) {
    environment_.log(LogLevel::warning,
                     fmt::format("the MCP tool {:?} is left out: {}", shorten(name, 128), error.what()));
  }
}

Task<Json> Connection::call(std::string tool, Json arguments, TraceContext trace) {
  Json asked = {{"name", tool}, {"arguments", arguments}};
  for (const auto& [name, value] : trace.fields()) asked["_meta"][name] = value;
  Json params = asked;
  for (int round = 0; round < max_rounds; ++round) {
    Json response = co_await exchange("tools/call", params, headers_for(param_headers_[tool], arguments));
    if (round == 0 && is_modern_ && error_code(response) == header_mismatch) {
      co_await list_tools();
      transport_->tools_changed = true;
      continue;
    }
    throw_if_refused(response, environment_);
    Json& result = response["result"];
    const std::string type = text_of(result, "resultType");
    if (result.is_object() && (type.empty() || type == "complete")) co_return std::move(result);
    if (type != "input_required") throw Error(Errc::bad_response, "its result is of an unknown kind");
    params = asked;
    add_continuation(result, params);
  }
  throw Error(Errc::bad_response, fmt::format("it had not finished after {} rounds", max_rounds));
}

Task<bool> Connection::is_responsive() {
  bool has_answered = false;
  const auto probe = [&]() -> Task<> {
    co_await exchange(is_modern_ ? "server/discover" : "ping", Json::object());
    has_answered = true;
  };
  co_await within(environment_, std::chrono::seconds(1), [&]() -> Task<> { co_await attempt(probe()); });
  co_return has_answered;
}

void Connection::break_off(const std::string& why) {
  if (stop_watching_) std::exchange(stop_watching_, nullptr)();
  transport_->break_off(why);
}

Task<> Connection::close() {
  if (stop_watching_) std::exchange(stop_watching_, nullptr)();
  co_await transport_->close();
}

}  // namespace confab::mcp
