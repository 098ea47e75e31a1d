#pragma once

#include <memory>
#include <optional>
#include <string>

#include "api.hpp"

namespace confab::discord {

/// A connection to Discord's gateway, with its heartbeat. Destroying it leaves its session open to be resumed.
class Gateway {
 public:
  struct Event {
    /// Discord's name for it. "RECONNECT" asks for a new connection, and an empty one is no news.
    std::string type;
    Json data;
  };

  /// `session` is that of an earlier connection, or null.
  Gateway(Environment& environment, Api& api, Json session)
      : environment_(environment), api_(api), session_(std::move(session)) {}

  /// The events that the session has missed then come before "RESUMED". If it is over, "READY" begins a new one.
  Task<> open();
  /// Throws when the connection is lost.
  Task<Event> next(std::optional<Duration> patience);
  /// As of the last event.
  [[nodiscard]] const Json& session() const { return session_; }

 private:
  Task<> connect(std::string url);
  Task<> identify();
  Event read_dispatch(Json frame);
  /// Starts a new session if the old one could not be resumed, and else throws `error`.
  Task<> start_over(Error error);
  void send(int op, Json data);
  void beat_after(Duration delay);
  [[nodiscard]] Duration age() const { return environment_.clock().now() - opened_; }

  Environment& environment_;
  Api& api_;
  Json session_;
  bool is_resuming_ = false;
  Time opened_;
  Duration between_beats_{};
  std::unique_ptr<WebSocket> socket_;
  std::optional<Alarm> next_beat_;
};

}  // namespace confab::discord
