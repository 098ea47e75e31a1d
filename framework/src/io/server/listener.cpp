#include "io/server/listener.hpp"

#include <fmt/format.h>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <charconv>
#include <set>

#include "base/async.hpp"
#include "base/scope_exit.hpp"
#include "io/net/stream_over.hpp"
#include "io/net/tuning.hpp"
#include "io/server/tls.hpp"

namespace confab::server {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

/// How many connections past the limit are told so at once. Any more are just closed.
constexpr std::size_t max_refusals = 64;
constexpr Duration pause_after_failure = std::chrono::milliseconds(500);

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
  std::shared_ptr<TlsContext> tls;
  Exchange::CommonHeaders common_headers;
  std::set<Exchange*> exchanges;
  std::size_t body_bytes = 0;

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

  void start(tcp::socket accepted) {
    const bool admitted = served_ < max_connections_;
    ++(admitted ? served_ : refused_);
    tune(accepted);
    tasks.start_now([this, socket = std::make_shared<tcp::socket>(std::move(accepted)), admitted]() -> Task<> {
      const ScopeExit leave([&] { --(admitted ? served_ : refused_); });
      if (const std::optional<Error> error = co_await attempt(serve(*socket, admitted))) {
        environment_.log(error->code() == Errc::internal ? LogLevel::error : LogLevel::debug,
                         fmt::format("a connection ended: {}", error->what()));
      }
    });
  }

  Task<> serve(tcp::socket& socket, bool admitted) {
    std::unique_ptr<ByteStream> stream;
    if (tls) {
      stream = co_await tls->accept(std::move(socket), environment_.clock(), limits_.patience);
    } else {
      stream = std::make_unique<StreamOver<tcp::socket>>(std::move(socket));
    }
    stream->peer = "the client";
    Exchange exchange(std::move(stream), environment_.clock(), limits_, body_bytes);
    exchange.use_common_headers(common_headers);
    exchanges.insert(&exchange);
    const ScopeExit leave([&] { exchanges.erase(&exchange); });
    if (!admitted || !acceptor.is_open()) exchange.wind_down();

    while (co_await exchange.read_head()) {
      if (admitted) {
        co_await handler_(exchange);
      } else {
        const auto full = fmt::format("the server has {} connections, its limit; try again later", max_connections_);
        co_await exchange.refuse(503, Error(Errc::unavailable, full));
      }
      if (!co_await exchange.finish()) break;
    }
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

std::size_t Listener::connections() const { return impl_->exchanges.size(); }

std::size_t Listener::body_bytes() const { return impl_->body_bytes; }

void Listener::use_tls(std::shared_ptr<TlsContext> tls) { impl_->tls = std::move(tls); }

void Listener::stop_accepting() {
  error_code ignored;
  impl_->acceptor.close(ignored);  // NOLINT(bugprone-unused-return-value)
  for (Exchange* exchange : impl_->exchanges) exchange->wind_down();
}

void Listener::use_common_headers(Exchange::CommonHeaders headers) { impl_->common_headers = std::move(headers); }

Task<> Listener::join() { return impl_->tasks.join(); }

void Listener::cancel() { impl_->tasks.cancel_all(); }

Task<> Listener::close() {
  stop_accepting();
  cancel();
  co_await join();
}

}  // namespace confab::server
