#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <boost/asio/ip/tcp.hpp>

namespace confab {

/// For each connection, made or accepted.
inline void tune(boost::asio::ip::tcp::socket& socket) {
  const auto set_option = [&socket](int level, int name, int value) {
    ::setsockopt(socket.native_handle(), level, name, &value, sizeof value);
  };
  set_option(IPPROTO_TCP, TCP_NODELAY, 1);
  // A peer that has vanished is noticed after some minutes, even if nothing is sent to it.
  set_option(SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(IPPROTO_TCP, TCP_KEEPIDLE, 60);
  set_option(IPPROTO_TCP, TCP_KEEPINTVL, 10);
}

}  // namespace confab
