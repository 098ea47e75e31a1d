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

  /// The rest of the body, or its first `max_bytes`.
  Task<std::string> read_all(std::size_t max_bytes, Duration patience);
};

class Network {
 public:
  virtual ~Network() = default;

  /// Sends on a pooled connection, with verified TLS, honouring `HTTPS_PROXY` and `NO_PROXY`. Follows no redirect.
  /// Any status is a response. Throws `network`, `tls` or `timeout`; such an error names the host, never the full URL.
  virtual Task<std::unique_ptr<HttpResponse>> send(const HttpRequest& request) = 0;
};

}  // namespace confab
