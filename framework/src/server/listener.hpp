#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "server/exchange.hpp"

namespace confab::server {

struct ListenAddress {
  /// An IP address, without brackets.
  std::string host = "127.0.0.1";
  /// 0 picks a free one.
  std::uint16_t port = 0;

  /// Reads `HOST:PORT`, where the host is an IP address or `localhost`, and may be left out. Throws `invalid_input`.
  static ListenAddress parse(std::string_view text);
  [[nodiscard]] std::string authority() const;
};

/// Whether `host` is `localhost` or a loopback address, without brackets.
bool is_loopback(const std::string& host);

/// Accepts HTTP connections, each in a task of its own, so that a slow or failing one holds up no other.
class Listener {
 public:
  /// Gets each well-formed request. The connection counts against the limit until it returns.
  using Handler = std::function<Task<>(Exchange&)>;

  /// Starts to listen and to accept, or throws `network`. Connections past `max_connections` get status 503.
  Listener(Environment& environment, const ListenAddress& address, std::size_t max_connections,
           const RequestLimits& limits, Handler handler);
  ~Listener();

  /// With the port that was picked.
  [[nodiscard]] ListenAddress address() const;
  /// Refuses new connections, and leaves the others alone.
  void stop_accepting();
  /// Also cancels the handlers and waits for them. Await it before destruction.
  Task<> close();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace confab::server
