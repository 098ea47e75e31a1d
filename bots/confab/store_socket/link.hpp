#pragma once

#include <confab/task.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "store_socket/socket_file.hpp"

namespace confab::store_socket {

/// Frames over a Unix socket: each a length, and that many bytes. It must be owned by a `shared_ptr`.
class Link : public std::enable_shared_from_this<Link> {
 public:
  explicit Link(Socket socket) : socket_(std::move(socket)) {}

  /// Nothing once the connection has ended. One call at a time.
  Task<std::optional<std::string>> receive();
  /// Frames leave in order, and are dropped once the connection has ended.
  void send(std::string_view frame);
  void close();
  void close_when_sent();
  [[nodiscard]] bool is_open() const { return socket_.is_open(); }

 private:
  void write_queued();

  Socket socket_;
  std::string writing_;
  std::string queued_;
  bool is_closing_ = false;
};

}  // namespace confab::store_socket
