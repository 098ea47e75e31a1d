#pragma once

#include <array>
#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/buffer.hpp>
#include <confab/environment.hpp>
#include <confab/error.hpp>
#include <filesystem>
#include <memory>
#include <span>

#include "io/net/url.hpp"

namespace confab {

/// A TCP or TLS connection behind one type, so that the protocols above it are compiled once.
class ByteStream {
 public:
  using Handler = boost::asio::any_completion_handler<void(boost::system::error_code, std::size_t)>;
  using Pieces = std::array<boost::asio::const_buffer, 2>;

  virtual ~ByteStream() = default;

  virtual void start_read_some(boost::asio::mutable_buffer into, Handler handler) = 0;
  virtual void start_write_all(Pieces pieces, Handler handler) = 0;
  /// Ends the operations under way with an error.
  virtual void close() = 0;
  /// While muted, bytes that arrive do not wake the process. No read may be under way.
  virtual void mute(bool /*is_muted*/) {}
  /// What has arrived beyond the last read, if that can be had without the system.
  virtual std::size_t read_at_hand(std::span<char> /*into*/) { return 0; }

  /// Returns 0 once the connection has ended, in whatever way. Throws `timeout`, having closed the stream.
  Task<std::size_t> read_some(std::span<char> into, Clock& clock, Duration patience);
  /// Returns false if the connection has ended. Throws `timeout`, having closed the stream.
  Task<bool> write_all(std::string_view head, std::string_view body, Clock& clock, Duration patience);

  /// `host:port`, for errors.
  std::string peer;
};

/// Opens streams: resolves the name, goes through the proxy, and verifies the certificate.
class Connector {
 public:
  explicit Connector(Environment& environment);
  ~Connector();

  /// Throws `network`, `tls` or `timeout`.
  Task<std::unique_ptr<ByteStream>> connect(const Url& url, const std::filesystem::path& ca_file, Duration patience);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace confab
