#include <fmt/format.h>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/ssl/impl/src.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <map>

#include "base/async.hpp"
#include "base/strings.hpp"
#include "base/time.hpp"
#include "io/net/http_parser.hpp"
#include "io/net/stream_over.hpp"
#include "io/net/tuning.hpp"

namespace confab {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

constexpr auto no_throw = asio::as_tuple(asio::use_awaitable);
/// A host that drops packets should not cost the whole of a long idle timeout.
constexpr Duration longest_connect = std::chrono::seconds(15);

using PlainStream = StreamOver<tcp::socket>;

class TlsStream : public StreamOver<asio::ssl::stream<tcp::socket>> {
 public:
  using StreamOver::StreamOver;

  /// A read gives one record, and a stream has one for each of its pieces. The next read meets any failure again.
  std::size_t read_at_hand(std::span<char> into) override {
    std::size_t size = 0;
    for (std::size_t more = 0; size < into.size(); size += more) {
      if (SSL_read_ex(layer.native_handle(), &into[size], into.size() - size, &more) != 1) break;
    }
    return size;
  }
};

bool is_address(const std::string& host) {
  error_code error;
  asio::ip::make_address(host, error);
  return !error;
}

Error too_slow(const std::string& peer, Duration patience) {
  return {Errc::timeout, fmt::format("cannot connect to {} within {}; check the URL and the network", peer,
                                     format_duration(patience))};
}

void throw_if_cancelled(error_code error) {
  if (error == asio::error::operation_aborted) throw Error(Errc::cancelled, "cancelled");
}

}  // namespace

struct Connector::Impl {
  Environment& environment;
  /// Name look-ups cannot be interrupted, so they are left behind at their deadline.
  Supervisor lookups{environment};
  std::map<std::filesystem::path, asio::ssl::context> tls_contexts;

  Task<std::vector<tcp::endpoint>> resolve(const Url& url, Duration patience) {
    if (is_address(url.host)) co_return std::vector{tcp::endpoint(asio::ip::make_address(url.host), url.port)};

    const auto found = std::make_shared<std::vector<tcp::endpoint>>();
    const auto look_up = [found, url, executor = environment.executor()]() -> Task<> {
      tcp::resolver resolver(executor);
      const auto [error, results] =
          co_await resolver.async_resolve(url.host, std::to_string(url.port), tcp::resolver::numeric_service, no_throw);
      throw_if_cancelled(error);
      if (error) {
        throw Error(Errc::network, fmt::format("cannot find the host {} ({}); check the URL and the network", url.host,
                                               error.message()));
      }
      found->assign(results.begin(), results.end());
    };
    if (co_await lookups.run(look_up, patience) != Supervisor::Ending::finished) throw too_slow(url.host, patience);
    co_return *found;
  }

  Task<std::unique_ptr<PlainStream>> connect_tcp(const Url& url, std::string peer, Duration patience) {
    auto stream = std::make_unique<PlainStream>(environment.executor());
    stream->peer = std::move(peer);
    error_code error = asio::error::host_not_found;
    bool late = false;
    for (const tcp::endpoint& endpoint : co_await resolve(url, patience)) {
      late = false;
      const Alarm deadline(environment.clock(), patience, [&] {
        late = true;
        stream->close();
      });
      std::tie(error) = co_await stream->layer.async_connect(endpoint, no_throw);
      if (!error && !late) {
        tune(stream->layer);
        co_return stream;
      }
      if (!late) throw_if_cancelled(error);
      stream->close();
    }
    if (late) throw too_slow(stream->peer, patience);
    throw Error(Errc::network, fmt::format("cannot connect to {} ({}); check that the server runs, and the URL",
                                           stream->peer, error.message()));
  }

  Task<> tunnel(ByteStream& stream, const Url& proxy, const Url& url, Duration patience) {
    Headers headers;
    if (!proxy.credentials.empty()) headers.emplace_back("Proxy-Authorization", "Basic " + base64(proxy.credentials));
    const std::string head = request_head("CONNECT", url.authority(), url.authority(), headers, 0);
    co_await stream.write_all(head, {}, environment.clock(), patience);

    std::vector<char> buffer(16384);
    ResponseParser response(buffer, true);
    while (!response.has_head()) {
      const std::size_t size = co_await stream.read_some(response.free_space(), environment.clock(), patience);
      if (size == 0)
        throw Error(Errc::network, fmt::format("{} closed the connection; check HTTPS_PROXY", stream.peer));
      response.received(size);
    }
    if (response.status() / 100 == 2) co_return;
    Error refusal(Errc::network, fmt::format("{} answered HTTP {} for {}; check HTTPS_PROXY and NO_PROXY", stream.peer,
                                             response.status(), url.authority()));
    refusal.set_retryable(response.status() >= 500);
    throw Error(refusal);
  }

  asio::ssl::context& tls_context(const std::filesystem::path& ca_file) {
    if (const auto found = tls_contexts.find(ca_file); found != tls_contexts.end()) return found->second;
    asio::ssl::context context(asio::ssl::context::tls_client);
    SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
    context.set_verify_mode(asio::ssl::verify_peer);
    context.set_default_verify_paths();
    if (!ca_file.empty() && SSL_CTX_load_verify_file(context.native_handle(), ca_file.c_str()) != 1) {
      throw Error(Errc::tls,
                  fmt::format("cannot read certificates from {}; ca_file must name a PEM file", ca_file.string()));
    }
    return tls_contexts.emplace(ca_file, std::move(context)).first->second;
  }

  Task<std::unique_ptr<ByteStream>> secure(tcp::socket socket, const Url& url, const std::filesystem::path& ca_file,
                                           Duration patience) {
    auto stream = std::make_unique<TlsStream>(std::move(socket), tls_context(ca_file));
    stream->peer = url.authority();
    SSL* ssl = stream->layer.native_handle();
    // OpenSSL 3 takes an address here too.
    if (SSL_set1_host(ssl, url.host.c_str()) != 1) throw Error(Errc::tls, "the URL's host cannot be verified");
    if (!is_address(url.host)) SSL_set_tlsext_host_name(ssl, url.host.c_str());

    bool late = false;
    const Alarm deadline(environment.clock(), patience, [&] {
      late = true;
      stream->close();
    });
    const auto [error] = co_await stream->layer.async_handshake(asio::ssl::stream_base::client, no_throw);
    if (late) throw too_slow(stream->peer, patience);
    if (!error) co_return stream;
    throw_if_cancelled(error);
    if (const long verdict = SSL_get_verify_result(ssl); verdict != X509_V_OK) {
      throw Error(Errc::tls, fmt::format("the certificate of {} is not trusted ({}); for a private CA, set ca_file",
                                         stream->peer, X509_verify_cert_error_string(verdict)));
    }
    throw Error(error.category() == asio::error::get_ssl_category() ? Errc::tls : Errc::network,
                fmt::format("the TLS handshake with {} failed ({}); check the URL's scheme and port", stream->peer,
                            error.message()));
  }
};

Connector::Connector(Environment& environment) : impl_(new Impl{environment}) {}
Connector::~Connector() = default;

Task<std::unique_ptr<ByteStream>> Connector::connect(const Url& url, const std::filesystem::path& ca_file,
                                                     Duration patience) {
  patience = std::min(patience, longest_connect);
  try {
    const std::optional<Url> proxy = proxy_for(url, impl_->environment);
    const Url& first_hop = proxy ? *proxy : url;
    auto stream = co_await impl_->connect_tcp(first_hop, (proxy ? "the proxy " : "") + first_hop.authority(), patience);
    if (proxy) co_await impl_->tunnel(*stream, *proxy, url, patience);
    if (!url.secure) co_return stream;
    co_return co_await impl_->secure(std::move(stream->layer), url, ca_file, patience);
  } catch (Error& error) {
    error.set_unsent();
    throw;
  }
}

}  // namespace confab
