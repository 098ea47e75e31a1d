#include "server/listener.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <charconv>

#include "support/async.hpp"
#include "support/scope_exit.hpp"

namespace confab::server {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

/// How many connections past the limit are told so at once. Any more are just closed.
constexpr std::size_t max_refusals = 64;
constexpr Duration pause_after_failure = std::chrono::milliseconds(500);

class AcceptedStream : public ByteStream {
 public:
  explicit AcceptedStream(tcp::socket socket) : socket_(std::move(socket)) {
    peer = "the client";
    set_option(IPPROTO_TCP, TCP_NODELAY, 1);
    // A peer that has vanished gives up its place after some minutes, even if nothing is sent to it.
    set_option(SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(IPPROTO_TCP, TCP_KEEPIDLE, 60);
    set_option(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  }

  void start_read_some(asio::mutable_buffer into, Handler handler) override {
    socket_.async_read_some(into, std::move(handler));
  }
  void start_write_all(Pieces pieces, Handler handler) override {
    asio::async_write(socket_, pieces, std::move(handler));
  }
  void close() override {
    error_code ignored;
    socket_.close(ignored);  // NOLINT(bugprone-unused-return-value)
  }

 private:
  void set_option(int level, int name, int value) {
    ::setsockopt(socket_.native_handle(), level, name, &value, sizeof value);
  }

  tcp::socket socket_;
};

}  // namespace

ListenAddress ListenAddress::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  const std::string_view port = colon == std::string_view::npos ? text : text.substr(colon + 1);
  std::string_view host = colon == std::string_view::npos ? "" : text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

  ListenAddress address;
  if (!host.empty() && host != "localhost") address.host = host;
  error_code bad_host;
  asio::ip::make_address(address.host, bad_host);
  const auto [end, bad_port] = std::from_chars(port.begin(), port.end(), address.port);
  if (bad_host || bad_port != std::errc() || end != port.end()) {
    throw Error(Errc::invalid_input,
                fmt::format("`{}` is not an IP address and a port, as in 127.0.0.1:8700 or [::]:8700", text));
  }
  return address;
}

std::string ListenAddress::authority() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

bool is_loopback(const std::string& host) {
  error_code error;
  const asio::ip::address address = asio::ip::make_address(host, error);
  return error ? host == "localhost" : address.is_loopback();
}

class Listener::Impl {
 public:
  Impl(Environment& environment, const ListenAddress& wanted, std::size_t max_connections, const RequestLimits& limits,
       Handler handler)
      : acceptor(environment.executor()),
        tasks(environment),
        address(wanted),
        environment_(environment),
        max_connections_(max_connections),
        limits_(limits),
        handler_(std::move(handler)) {
    try {
      acceptor = tcp::acceptor(environment.executor(), {asio::ip::make_address(wanted.host), wanted.port});
      address.port = acceptor.local_endpoint().port();
    } catch (const boost::system::system_error& error) {
      throw Error(Errc::network, fmt::format("cannot listen on {}: {}; choose another address with --listen",
                                             wanted.authority(), error.code().message()));
    }
    tasks.spawn([this] { return accept_all(); });
  }

  tcp::acceptor acceptor;
  TaskGroup tasks;
  ListenAddress address;

 private:
  Task<> accept_all() {
    while (acceptor.is_open()) {
      tcp::socket socket(environment_.executor());
      const auto [error] = co_await acceptor.async_accept(socket, asio::as_tuple(asio::use_awaitable));
      if (!acceptor.is_open()) break;
      if (error) {
        environment_.log(LogLevel::warning, fmt::format("cannot accept a connection: {}", error.message()));
        co_await environment_.clock().sleep(pause_after_failure);
      } else if (served_ < max_connections_ || refused_ < max_refusals) {
        start(std::move(socket));
      }
    }
  }

  void start(tcp::socket socket) {
    const bool admitted = served_ < max_connections_;
    ++(admitted ? served_ : refused_);
    const auto exchange =
        std::make_shared<Exchange>(std::make_unique<AcceptedStream>(std::move(socket)), environment_.clock(), limits_);
    tasks.start_now([this, exchange, admitted]() -> Task<> {
      const ScopeExit leave([&] { --(admitted ? served_ : refused_); });
      if (const std::optional<Error> error = co_await attempt(serve(*exchange, admitted))) {
        environment_.log(error->code() == Errc::internal ? LogLevel::error : LogLevel::debug,
                         fmt::format("a connection ended: {}", error->what()));
      }
    });
  }

  Task<> serve(Exchange& exchange, bool admitted) {
    if (!co_await exchange.read_request()) co_return;
    if (admitted) co_return co_await handler_(exchange);
    const std::string full = fmt::format("the server has {} connections, its limit; try again later", max_connections_);
    co_await exchange.refuse(503, Error(Errc::unavailable, full));
  }

  Environment& environment_;
  std::size_t max_connections_;
  RequestLimits limits_;
  Handler handler_;
  std::size_t served_ = 0;
  std::size_t refused_ = 0;
};

Listener::Listener(Environment& environment, const ListenAddress& address, std::size_t max_connections,
                   const RequestLimits& limits, Handler handler)
    : impl_(std::make_unique<Impl>(environment, address, max_connections, limits, std::move(handler))) {}

Listener::~Listener() = default;

ListenAddress Listener::address() const { return impl_->address; }

void Listener::stop_accepting() {
  error_code ignored;
  impl_->acceptor.close(ignored);  // NOLINT(bugprone-unused-return-value)
}

Task<> Listener::close() {
  stop_accepting();
  impl_->tasks.cancel_all();
  co_await impl_->tasks.join();
}

}  // namespace confab::server
