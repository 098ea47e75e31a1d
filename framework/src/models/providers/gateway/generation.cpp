#include "models/providers/gateway/generation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "base/time.hpp"
#include "models/providers/sampling.hpp"
#include "models/request/retry.hpp"

namespace confab::gateway_client {
namespace {

/// A ping behind a request of this size might be late through no fault of the connection.
constexpr std::size_t slow_request_bytes = 64 * limits::kib;
constexpr Duration patience_to_reconnect = std::chrono::seconds(15);

[[noreturn]] void give_up(Errc code, const std::string& message) {
  Error error(code, message);
  error.set_retryable(false);
  throw Error(error);
}

}  // namespace

Generation::Generation(const Client& client, Sessions::Loan session, Ticket ticket, FittedCall& call)
    : client_(client), session_(std::move(session)), call_(call), follower_(std::move(ticket), client.patience, call) {}

Generation::~Generation() {
  if (may_cancel_ && !follower_.has_ended()) client_.sessions.abandon(session_, follower_.ticket().request_id);
}

Task<std::optional<Reply>> Generation::run() {
  Action action = session_->socket ? Action::send_turn : Action::reconnect;
  while (true) {
    switch (std::exchange(action, Action::wait)) {
      case Action::wait:
        action = co_await listen();
        break;
      case Action::send_turn:
        co_await send_turn();
        break;
      case Action::send_ping:
        session_->socket->send(gateway::Frames::write(gateway::Ping{}));
        break;
      case Action::reconnect:
        action = co_await reconnect();
        break;
      case Action::start_afresh:
        if (loss_.empty()) loss_ = follower_.loss();
        co_return std::nullopt;
      case Action::finish:
        co_return co_await finish();
    }
  }
}

Task<> Generation::send_turn() {
  const Sampling& sampling = call_.request().sampling;
  const std::int64_t max_output = std::min(client_.max_output, sampling.max_output.value_or(client_.max_output));
  const std::string frame = client_.frames.write(
      gateway::TurnStart{follower_.ticket().request_id, client_.provider, client_.model, call_.request(), max_output},
      changed_fields(client_.more_fields, call_.field_changes()));
  session_->socket->send(frame);
  follower_.on_turn_sent();
  if (frame.size() >= slow_request_bytes) co_await session_->socket->flush(client_.patience.idle_timeout);
}

Task<Follower::Action> Generation::listen() {
  WebSocket& socket = *session_->socket;
  const Clock& clock = client_.environment.clock();
  Time last_look = clock.now();
  while (true) {
    const Duration patience = follower_.time_to_wait();
    const std::optional<std::string_view> message = co_await socket.receive(patience);
    // The time of day can jump, but no more than `patience` has really been spent waiting.
    const Time now = clock.now();
    const Duration passed = std::clamp(now - std::exchange(last_look, now), Duration(0), patience);
    follower_.on_time(message || socket.has_ended() ? passed : patience);

    if (const Action action = take_arrived(message); action != Action::wait) co_return action;
    if (socket.has_ended()) {
      check_close_code();
      co_return Action::reconnect;
    }
    if (const Action action = follower_.on_quiet(); action != Action::wait) co_return action;
  }
}

Follower::Action Generation::take_arrived(std::optional<std::string_view> message) {
  for (; message; message = session_->socket->try_receive()) {
    joiner_.feed({.data = *message});
    while (const auto frame = joiner_.next()) {
      const Action action = follower_.on_frame(client_.frames.read_server_frame(frame->data));
      if (action != Action::wait) return action;
    }
  }
  return Action::wait;
}

void Generation::check_close_code() {
  const std::optional<int> code = session_->socket->close_code();
  if (code == gateway::taken_over && stray_connections_-- == 0) {
    give_up(Errc::stream_broken,
            "another connection took over this turn's session at the gateway; check whether a copy of this bot runs "
            "elsewhere, then send the message again");
  }
  // Resuming would only bring the same message again.
  if (code == WebSocket::too_large) {
    give_up(follower_.has_begun() ? Errc::too_large : Errc::context_overflow,
            "a frame was too large for the connection to the gateway; lower max_context or max_output");
  }
}

Task<Follower::Action> Generation::reconnect() {
  if (follower_.is_connection_proven()) reconnects_ = 0;
  session_->socket.reset();
  // What it holds back was never counted, and so is replayed.
  joiner_ = {};
  for (Error cause(Errc::network, "the connection keeps dropping");;) {
    co_await back_off(cause);
    try {
      const gateway::SessionReady ready =
          co_await client_.sessions.reconnect(*session_, patience_to_reconnect, call_.trace());
      session_->socket->send(gateway::Frames::write(gateway::Resume{follower_.next_seq()}));
      co_return follower_.on_reconnect(ready);
    } catch (const Error& error) {
      if (error.code() == Errc::not_found || error.code() == Errc::unauthorized) may_cancel_ = false;
      if (error.code() == Errc::not_found) break;
      if (!error.retryable()) throw;
      if (error.code() == Errc::timeout) ++stray_connections_;
      cause = error;
    }
  }
  loss_ = "the session has expired";
  co_return Action::start_afresh;
}

Task<> Generation::back_off(const Error& cause) {
  Environment& environment = client_.environment;
  const Time now = environment.clock().now();
  if (reconnects_++ == 0) {
    outage_began_ = now;
    co_return;
  }
  const Duration left = client_.reconnect_timeout - (now - outage_began_);
  const std::string limit = format_duration(client_.reconnect_timeout);
  if (left <= Duration(0)) {
    give_up(Errc::network, fmt::format("the gateway was out of reach for {}: {}", limit, cause.what()));
  }
  if (reconnects_ == 3) {
    environment.log(LogLevel::warning,
                    fmt::format("reconnecting to the gateway for up to {}: {}", limit, cause.what()));
  }
  const Duration delay =
      std::max(backoff(reconnects_ - 2, environment.random()), cause.retry_after().value_or(Duration(0)));
  co_await environment.clock().sleep(std::min(delay, left));
}

Task<Reply> Generation::finish() {
  session_->next_seq = follower_.next_seq();
  Continuity* const continuity = call_.continuity();
  if (const std::optional<Error>& failure = follower_.failure()) {
    // No ticket may name a session that another turn can get.
    if (continuity != nullptr) co_await continuity->save_ticket(Json());
    client_.sessions.give_back(*session_);
    throw Error(*failure);
  }
  if (continuity != nullptr) {
    // Until then, the session holds the only durable copy of the reply.
    continuity->after_reply([&sessions = client_.sessions, session = session_] { sessions.give_back(*session); });
  } else {
    client_.sessions.give_back(*session_);
  }
  co_return follower_.take_reply();
}

}  // namespace confab::gateway_client
