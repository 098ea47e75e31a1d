#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "io/server/exchange.hpp"

namespace confab::server {

class TlsContext;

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
  /// Gets each request once its head has come, and reads the body if it wants it.
  using Handler = std::function<Task<>(Exchange&)>;

  /// Starts to listen and to accept, or throws `network`. Connections past `max_connections` get status 503.
  Listener(Environment& environment, const ListenAddress& address, std::size_t max_connections,
           const RequestLimits& limits, Handler handler);
  ~Listener();

  /// With the port that was picked.
  [[nodiscard]] ListenAddress address() const;
  [[nodiscard]] std::size_t connections() const;
  /// What counts against `RequestLimits::body_memory` now.
  [[nodiscard]] std::size_t body_bytes() const;
  /// For the connections to come.
  void use_tls(std::shared_ptr<TlsContext> tls);
  /// Likewise.
  void use_common_headers(Exchange::CommonHeaders headers);

  /// Refuses new connections, and ends the others once they have had their response.
  void stop_accepting();
  /// Cancels the handlers.
  void cancel();
  /// Waits until no connection is left, after `stop_accepting`.
  Task<> join();
  /// Those three in one. Await it, or `join`, before destruction.
  Task<> close();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace confab::server
