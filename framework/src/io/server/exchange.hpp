#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/net/stream.hpp"
#include "io/server/request_parser.hpp"

namespace confab::server {

/// The requests of one connection and their responses, one at a time. Writes never throw for a client that has gone.
class Exchange {
 public:
  using SizeCheck = std::function<void(std::uint64_t)>;
  /// Gives headers for whatever response a request gets, even one that is refused half read. It must not throw.
  using CommonHeaders = std::function<Headers(const IncomingRequest&)>;

  /// `all_bodies` is the count, shared by a server's exchanges, that `RequestLimits::body_memory` bounds.
  Exchange(std::unique_ptr<ByteStream> stream, Clock& clock, const RequestLimits& limits, std::size_t& all_bodies);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange();

  /// Both return false if it did not come, or was bad and has been refused.
  Task<bool> read_head();
  /// `check_size` gets the stated length first, and then the length so far. It throws to end the reading.
  Task<bool> read_body(SizeCheck check_size = {});
  [[nodiscard]] const IncomingRequest& request() const { return parser_->request(); }

  void use_common_headers(CommonHeaders headers) { common_headers_ = std::move(headers); }
  Task<> respond(int status, std::string body, Headers headers = {}, std::string content_type = "application/json");
  /// Responds with `{"error":{"message","type","param","code"}}`.
  Task<> refuse(int status, Error error);
  /// Begins a response whose length is not known. It is whole only after `end_stream`.
  Task<> begin_stream(int status, Headers headers, std::string content_type);
  /// Returns false if the client has gone, or did not take it in time.
  Task<bool> write(std::string_view piece);
  Task<> end_stream();
  /// That of the response to this request; 0 until it has begun.
  [[nodiscard]] int status() const { return status_; }

  [[nodiscard]] bool client_has_gone() const;
  /// Until the next call, `notify` is called if the client goes. It may be empty.
  void watch_client(std::function<void()> notify);

  /// Ends this request. Returns whether another may follow.
  Task<bool> finish();
  /// Takes no request after the one under way, or after the first if that begins soon.
  void wind_down();

  /// Instead of a response, for a protocol that takes the connection over: the stream, and all that was read of it.
  [[nodiscard]] std::unique_ptr<ByteStream> take_stream();
  [[nodiscard]] const std::string& received() const;

 private:
  struct Connection;

  Task<bool> read_until(bool (RequestParser::*is_complete)() const, SizeCheck check_size = {});
  [[nodiscard]] bool has_begun() const;
  /// Returns false if all bodies together are then past their limit.
  bool count_body();
  void uncount_body() { all_bodies_ -= std::exchange(counted_, 0); }
  Task<bool> send(std::string_view first, std::string_view second);
  std::string head(int status, const Headers& headers, std::string_view content_type, std::string_view framing);

  std::shared_ptr<Connection> connection_;
  Clock& clock_;
  RequestLimits limits_;
  std::size_t& all_bodies_;
  /// This request's part of that.
  std::size_t counted_ = 0;
  std::optional<Alarm> last_call_;
  std::optional<RequestParser> parser_;
  /// How much of the connection's input the parser has taken.
  std::size_t parsed_ = 0;
  CommonHeaders common_headers_;
  int status_ = 0;
  bool is_streaming_ = false;
  bool is_idle_ = false;
  bool is_last_ = false;
};

}  // namespace confab::server
