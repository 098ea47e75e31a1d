#include "models/providers/gateway/sessions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/text.hpp>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "base/time.hpp"

namespace confab::gateway_client {
namespace {

/// Routers forget a quiet connection without a word, and a turn on it would have to wait for a missing pong.
constexpr Duration longest_idle = std::chrono::seconds(50);
/// The bot waits for cancellations and goodbyes before it exits.
constexpr Duration patience_to_cancel = std::chrono::seconds(2);
constexpr Duration patience_to_close = std::chrono::milliseconds(500);
constexpr std::size_t max_session_id = 128;

}  // namespace

Sessions::Sessions(Environment& environment, const Endpoint& endpoint, gateway::Frames& frames)
    : environment_(environment), endpoint_(endpoint), frames_(frames), farewells_(environment) {}

Sessions::Loan Sessions::lend(Session session) {
  const auto entry = lent_.insert(session.id);
  return {new Session(std::move(session)), [this, entry](const Session* returned) {
            lent_.erase(entry);
            delete returned;
          }};
}

Sessions::Loan Sessions::take_idle() {
  retire_stale();
  while (!idle_.empty()) {
    Session session = std::move(idle_.back());
    idle_.pop_back();
    if (!session.socket->has_ended()) return lend(std::move(session));
  }
  return nullptr;
}

Task<Sessions::Loan> Sessions::open(TraceContext trace) {
  Session session;
  const gateway::SessionReady ready = co_await connect(session, Duration::max(), std::move(trace));
  // The id goes into a URL.
  if (!is_plain_name(ready.session_id, max_session_id)) {
    throw Error(Errc::bad_response, fmt::format("{} gave its session no usable id; check url", endpoint_.host()));
  }
  session.id = ready.session_id;
  session.next_seq = ready.last_seq.value_or(-1) + 1;
  co_return lend(std::move(session));
}

Sessions::Loan Sessions::claim(const std::string& id) {
  if (lent_.contains(id) || !is_plain_name(id, max_session_id)) return nullptr;
  std::erase_if(idle_, [&id](const Session& session) { return session.id == id; });
  return lend({.id = id});
}

Task<gateway::SessionReady> Sessions::reconnect(Session& session, Duration patience, TraceContext trace) {
  // The gateway closes the old connection as taken over, and we are no longer there to hear it.
  session.socket.reset();
  return connect(session, patience, std::move(trace));
}

Task<gateway::SessionReady> Sessions::connect(Session& session, Duration patience, TraceContext trace) {
  HttpRequest request = endpoint_.request("GET", session.id.empty() ? "" : '/' + session.id);
  request.idle_timeout = std::min(request.idle_timeout, patience);
  pass_on(trace, request);
  std::unique_ptr<WebSocket> socket = co_await endpoint_.open_websocket(request, limits::stream_event_bytes);

  const std::optional<std::string_view> greeting = co_await socket->receive(request.idle_timeout);
  if (!greeting && socket->has_ended()) {
    throw Error(Errc::network, fmt::format("{} closed the connection before its greeting", endpoint_.host()));
  }
  if (!greeting) {
    throw Error(Errc::timeout, fmt::format("{} sent no greeting within {}; check url", endpoint_.host(),
                                           format_duration(request.idle_timeout)));
  }
  const gateway::ServerFrame frame = frames_.read_server_frame(*greeting);
  const auto* ready = std::get_if<gateway::SessionReady>(&frame.body);
  if (ready == nullptr) {
    throw Error(Errc::bad_response,
                fmt::format("{} did not greet as a gateway does, but with {}; check url", endpoint_.host(),
                            shorten(environment_.redact(std::string(*greeting)), 300)));
  }
  session.socket = std::move(socket);
  co_return *ready;
}

void Sessions::give_back(Session& session) {
  if (!session.socket) return;
  session.idle_since = environment_.clock().now();
  idle_.push_back(std::move(session));
  retire_stale();
}

void Sessions::retire_stale() {
  const Time oldest = environment_.clock().now() - longest_idle;
  for (; !idle_.empty() && idle_.front().idle_since <= oldest; idle_.pop_front()) retire(std::move(idle_.front()));
  if (idle_.empty() || sweep_) return;
  sweep_.emplace(environment_.clock(), longest_idle, [this] {
    sweep_.reset();
    retire_stale();
  });
}

void Sessions::retire(Session session) {
  farewells_.spawn([socket = std::shared_ptr(std::move(session.socket))] {
    return socket->close(WebSocket::normal, patience_to_close);
  });
}

void Sessions::abandon(Loan session, std::string request_id) {
  farewells_.spawn([this, session = std::move(session), request_id = std::move(request_id)]() -> Task<> {
    const std::optional<Error> error = co_await attempt(cancel_turn(*session, request_id));
    if (error) environment_.log(LogLevel::debug, fmt::format("a gateway's turn was not cancelled: {}", error->what()));
  });
}

Task<> Sessions::cancel_turn(Session& session, const std::string& request_id) {
  if (!session.socket || session.socket->has_ended()) {
    if (session.socket && session.socket->close_code() == gateway::taken_over) co_return;
    co_await reconnect(session, patience_to_cancel);
  }
  session.socket->send(frames_.write(gateway::TurnCancel{request_id}));
  co_await session.socket->close(WebSocket::normal, patience_to_cancel);
}

Task<> Sessions::close() {
  sweep_.reset();
  for (Session& session : std::exchange(idle_, {})) retire(std::move(session));
  co_await farewells_.join();
}

}  // namespace confab::gateway_client
