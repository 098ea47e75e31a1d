#pragma once

#include <confab/environment.hpp>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace confab {

using Headers = std::vector<std::pair<std::string, std::string>>;

struct HttpRequest {
  std::string method = "GET";
  /// `http` or `https`. A user and password in it become Basic authorization.
  std::string url;
  /// `Host` and `Content-Length` are added. A control character in a name or value is `invalid_input`.
  Headers headers;
  std::string body;
  /// The longest that any one wait may take: connecting, sending, or the next bytes of the response.
  Duration idle_timeout = std::chrono::seconds(120);
  /// PEM certificates to trust beside the system's.
  std::filesystem::path ca_file;
  /// If a pooled connection closes without an answer, the request is sent again, though the server may have acted on
  /// it. If false, it takes a new connection and is never sent twice.
  bool is_repeatable = true;
};

/// A response whose head has arrived. Destroying it before the body's end closes the connection.
class HttpResponse {
 public:
  virtual ~HttpResponse() = default;

  [[nodiscard]] virtual int status() const = 0;
  /// `name` is in lower case.
  [[nodiscard]] virtual std::optional<std::string_view> header(std::string_view name) const = 0;
  /// The next piece of the body, valid until the next call; empty at the end.
  /// Throws `timeout` after `patience` without a byte, and `stream_broken` if the connection ends early.
  virtual Task<std::string_view> read(Duration patience) = 0;
  /// Waits up to `longest` while more of the body arrives, which costs far less than a `read` of each piece.
  virtual Task<> let_gather(Duration /*longest*/) { co_return; }

  /// The rest of the body, or its first `max_bytes`.
  Task<std::string> read_all(std::size_t max_bytes, Duration patience);
};

/// An open WebSocket. One task may receive while others send. It answers the protocol's own pings by itself.
/// Destroying it drops the connection at once, unsent messages included; no task may then be waiting on it.
class WebSocket {
 public:
  virtual ~WebSocket() = default;

  /// Queues a text message, which must be valid UTF-8. What is queued before the caller next suspends leaves in one
  /// write. The queue has no limit, so `flush` now and then. Does nothing once the connection is closing or has ended.
  virtual void send(std::string_view text) = 0;
  /// Waits until the queue is empty. Returns false if the connection ends or `patience` runs out first.
  virtual Task<bool> flush(Duration patience) = 0;

  /// The next message, valid until the next `receive` or `try_receive`. Nothing if `patience` runs out, or at the end
  /// of the connection, which `has_ended` tells apart. Running out of patience or being cancelled loses nothing, and
  /// leaves the socket usable.
  virtual Task<std::optional<std::string_view>> receive(Duration patience) = 0;
  /// As `receive`, for a message that has arrived already. It is far cheaper, so try it first.
  virtual std::optional<std::string_view> try_receive() = 0;

  /// Whether the connection is over, in whatever way, and its last message has been received.
  [[nodiscard]] virtual bool has_ended() const = 0;
  /// Once it has ended: the code that the peer closed with, or `too_large` if we closed because the peer sent a message
  /// past the limit. Nothing after a mere drop.
  [[nodiscard]] virtual std::optional<int> close_code() const = 0;
  /// Sends what is queued and then `code`, waits up to `patience` for the peer to agree, and ends the connection.
  /// Messages not yet received are dropped, and a waiting `receive` returns nothing.
  virtual Task<> close(int code, Duration patience) = 0;

  /// Close codes.
  static constexpr int normal = 1000;
  static constexpr int going_away = 1001;
  static constexpr int too_large = 1009;
};

/// The answer to a request for a WebSocket. Exactly one of the two is set.
struct Upgrade {
  std::unique_ptr<WebSocket> socket;
  std::unique_ptr<HttpResponse> refusal;
};

class Network {
 public:
  virtual ~Network() = default;

  /// Sends on a pooled connection, with verified TLS, honouring `HTTPS_PROXY` and `NO_PROXY`. Follows no redirect.
  /// Any status is a response. Throws `network`, `tls` or `timeout`; such an error names the host, never the full URL.
  virtual Task<std::unique_ptr<HttpResponse>> send(const HttpRequest& request) = 0;
  /// As `send`, on a connection of its own, for a `ws` or `wss` URL. The method and body are not used.
  /// A message of more than `max_message_bytes` from the peer ends the connection.
  virtual Task<Upgrade> open_websocket(const HttpRequest& request, std::size_t max_message_bytes) = 0;
};

}  // namespace confab
