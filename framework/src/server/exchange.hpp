#pragma once

#include <chrono>
#include <confab/network.hpp>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "net/stream.hpp"
#include "support/limits.hpp"

namespace confab::server {

struct RequestLimits {
  std::size_t head_bytes = 16 * limits::kib;
  std::size_t body_bytes = 0;
  /// For the whole request to arrive, however it trickles in, and again for the response to leave.
  Duration patience = std::chrono::seconds(10);
};

struct IncomingRequest {
  std::string method;
  /// Still encoded, and without the query.
  std::string path;
  /// Names are in lower case.
  Headers headers;
  std::string body;
  /// All the bytes read, from the request line on, for a protocol that takes the connection over.
  std::string received;

  /// `name` is in lower case.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const;
};

/// One request and its response, on a connection that ends with them.
class Exchange {
 public:
  Exchange(std::unique_ptr<ByteStream> stream, Clock& clock, const RequestLimits& limits)
      : stream_(std::move(stream)), clock_(clock), limits_(limits) {}

  /// Returns false if no request came, or a bad one, which it has refused.
  Task<bool> read_request();
  [[nodiscard]] const IncomingRequest& request() const { return request_; }

  Task<> respond(int status, std::string json, Headers headers = {});
  /// Responds with `{"error":{"code","message"}}`.
  Task<> refuse(int status, Error error);
  /// Instead of a response.
  [[nodiscard]] std::unique_ptr<ByteStream> take_stream() { return std::move(stream_); }

 private:
  Task<> discard_input();

  std::unique_ptr<ByteStream> stream_;
  Clock& clock_;
  RequestLimits limits_;
  IncomingRequest request_;
};

}  // namespace confab::server
