#include "models/providers/openai_responses/socket_pool.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/async.hpp"
#include "base/limits.hpp"
#include "models/providers/character_joiner.hpp"

namespace confab::openai_responses {
namespace {

/// The service closes a socket after 60 minutes, even in the middle of a reply.
constexpr Duration retirement_age = std::chrono::minutes(50);
constexpr Duration patience_for_close = std::chrono::milliseconds(200);
constexpr std::size_t max_idle = 64;

}  // namespace

Task<SocketPool::Line> SocketPool::open(TraceContext trace) {
  HttpRequest request = endpoint_.request("GET", "/responses");
  request.url.replace(0, std::string_view("http").size(), "ws");
  pass_on(trace, request);
  std::unique_ptr<WebSocket> socket = co_await endpoint_.open_websocket(request, limits::stream_event_bytes);
  co_return Line{.socket = std::move(socket), .opened = environment_.clock().now()};
}

SocketPool::Line SocketPool::take_idle(std::string_view previous) {
  std::erase_if(idle_, [now = environment_.clock().now()](const Line& line) {
    while (const auto message = line.socket->try_receive()) {
      if (message->find("keepalive") == std::string_view::npos) return true;
    }
    return line.socket->has_ended() || now - line.opened >= retirement_age;
  });
  if (idle_.empty()) return {};
  auto chosen = std::ranges::find(idle_, previous, &Line::latest_response);
  // Else the one that has been idle longest, whose cache is the least likely to be missed.
  if (chosen == idle_.end()) chosen = idle_.begin();
  Line line = std::move(*chosen);
  idle_.erase(chosen);
  return line;
}

Task<> SocketPool::converse(Line& line, std::string_view event, Decoder& decoder) const {
  WebSocket& socket = *line.socket;
  const Duration patience = endpoint_.idle_timeout();
  socket.send(event);
  CharacterJoiner joiner;
  while (true) {
    std::optional<std::string_view> message = socket.try_receive();
    if (!message) message = co_await socket.receive(patience);
    if (!message) break;
    try {
      joiner.feed({.data = *message});
      while (const auto whole = joiner.next()) {
        if (decoder.take_event(*whole) == EventDecoder::Progress::ended) co_return;
      }
    } catch (const Error& error) {
      line.has_expired = message->find("websocket_connection_limit_reached") != std::string_view::npos;
      if (line.has_expired) throw Error(Errc::stream_broken, error.what());
      throw;
    }
  }
  if (!socket.has_ended())
    throw Error(Errc::timeout, fmt::format("{} fell silent; see idle_timeout", endpoint_.host()));
  if (socket.close_code() == WebSocket::too_large) {
    throw Error(
        Errc::too_large,
        fmt::format("a message to or from {} was too large for its socket; use transport: http", endpoint_.host()));
  }
  throw Error(Errc::stream_broken, fmt::format("{} closed the socket before the reply was finished", endpoint_.host()));
}

Task<> SocketPool::create_response(std::string event, std::string previous, Decoder& decoder, TraceContext trace) {
  Line line = take_idle(previous);
  const bool is_reused = line.socket != nullptr;
  if (!is_reused) line = co_await open(trace);
  std::optional<Error> error = co_await attempt(converse(line, event, decoder));
  if (error && line.has_expired && is_reused && decoder.id().empty()) {
    line = co_await open(trace);
    error = co_await attempt(converse(line, event, decoder));
  }

  // A socket survives the refusal of a request. After any other failure, more of that response may be on its way.
  const bool is_clean = !error || (decoder.has_ended() && decoder.id().empty() && !line.has_expired &&
                                   !line.socket->has_ended() && !error->retryable());
  if (is_clean && idle_.size() < max_idle) {
    line.latest_response = decoder.id();
    idle_.push_back(std::move(line));
  }
  // Whatever dropped this one has likely dropped the others.
  if (error && error->code() == Errc::stream_broken) idle_.clear();
  if (error) throw Error(*error);
}

Task<> SocketPool::close() {
  TaskGroup closing(environment_);
  for (const Line& line : idle_) {
    closing.spawn([&socket = *line.socket] { return socket.close(WebSocket::normal, patience_for_close); });
  }
  co_await closing.join();
  idle_.clear();
}

}  // namespace confab::openai_responses
