#include "io/net/system_network.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <optional>

#include "base/scope_exit.hpp"
#include "base/strings.hpp"
#include "io/net/beats.hpp"
#include "io/net/http_parser.hpp"
#include "io/net/stream.hpp"
#include "io/net/websocket.hpp"

namespace confab {
namespace {

constexpr std::size_t max_read_bytes = 32768;
/// Over TLS a read gives at most about 16 KiB, however much has arrived.
constexpr std::size_t large_read_bytes = 8192;

struct Connection {
  explicit Connection(std::unique_ptr<ByteStream> opened) : stream(std::move(opened)) {}

  std::unique_ptr<ByteStream> stream;
  Time idle_since;
  /// Small at first, since thousands of streams may each bring a few words at a time.
  std::vector<char> buffer = std::vector<char>(2048);
};

/// The idle connections to one server.
class Pool {
 public:
  explicit Pool(Clock& clock) : clock_(clock) {}

  std::unique_ptr<Connection> take() {
    drop_stale();
    if (idle_.empty()) return nullptr;
    auto connection = std::move(idle_.back());
    idle_.pop_back();
    return connection;
  }

  void put(std::unique_ptr<Connection> connection) {
    connection->idle_since = clock_.now();
    idle_.push_back(std::move(connection));
    if (idle_.size() > max_idle) idle_.pop_front();
    if (!sweep_) sweep_later();
  }

 private:
  static constexpr std::size_t max_idle = 256;
  /// Routers forget a quiet connection without a word, and a request on it would wait out its whole timeout.
  static constexpr Duration max_age = std::chrono::seconds(50);

  void drop_stale() {
    const Time oldest = clock_.now() - max_age;
    while (!idle_.empty() && idle_.front()->idle_since <= oldest) idle_.pop_front();
  }

  void sweep_later() {
    sweep_.emplace(clock_, max_age, [this] {
      sweep_.reset();
      drop_stale();
      if (!idle_.empty()) sweep_later();
    });
  }

  Clock& clock_;
  std::deque<std::unique_ptr<Connection>> idle_;
  std::optional<Alarm> sweep_;
};

class Exchange : public HttpResponse {
 public:
  Exchange(std::unique_ptr<Connection> connection, Pool& pool, Beats& beats, Clock& clock, bool head_only)
      : connection_(std::move(connection)),
        pool_(pool),
        beats_(beats),
        clock_(clock),
        parser_(connection_->buffer, head_only, max_read_bytes) {}

  ~Exchange() override {
    if (request_sent_ && parser_.is_reusable()) pool_.put(std::move(connection_));
  }

  /// Returns false if the connection ended before any of the response came.
  Task<bool> begin(std::string_view head, std::string_view body, Duration patience) {
    // A server may refuse a request, and hang up, before it has read all of it; its answer still counts.
    request_sent_ = co_await connection_->stream->write_all(head, body, clock_, patience);
    for (bool answered = false; !parser_.has_head(); answered = true) {
      const std::size_t size = co_await connection_->stream->read_some(parser_.free_space(), clock_, patience);
      if (size == 0 && !answered) co_return false;
      if (size == 0) throw broken();
      parser_.received(size);
    }
    co_return true;
  }

  [[nodiscard]] int status() const override { return parser_.status(); }

  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const override {
    const auto found = std::ranges::find(parser_.headers(), name, &Headers::value_type::first);
    return found == parser_.headers().end() ? std::nullopt : std::optional<std::string_view>(found->second);
  }

  Task<std::string_view> read(Duration patience) override {
    while (true) {
      const std::string_view piece = parser_.take_body();
      if (!piece.empty() || parser_.is_done()) co_return piece;
      const std::span<char> space = parser_.free_space();
      const std::size_t size = co_await connection_->stream->read_some(space, clock_, patience);
      if (size == 0 && !parser_.closed()) throw broken();
      is_behind_ = size >= std::min(space.size(), large_read_bytes);
      parser_.received(size);
    }
  }

  Task<> let_gather(Duration longest) override {
    if (longest < Beats::shortest || is_behind_ || parser_.is_done()) co_return;
    connection_->stream->mute(true);
    const ScopeExit unmute([this] { connection_->stream->mute(false); });
    co_await beats_.next(longest);
  }

 private:
  [[nodiscard]] Error broken() const {
    return {Errc::stream_broken,
            fmt::format("{} closed the connection in the middle of its answer", connection_->stream->peer)};
  }

  std::unique_ptr<Connection> connection_;
  Pool& pool_;
  Beats& beats_;
  Clock& clock_;
  ResponseParser parser_;
  bool request_sent_ = false;
  /// The last read was large or filled the buffer, so more is probably there.
  bool is_behind_ = false;
};

class SystemNetwork : public Network {
 public:
  explicit SystemNetwork(Environment& environment)
      : environment_(environment), connector_(environment), beats_(environment.clock()) {}

  Task<std::unique_ptr<HttpResponse>> send(const HttpRequest& request) override {
    const Url url = parsed(request.url);
    const std::string head = request_head(request.method, url.target(), url.host_header(),
                                          with_credentials(request.headers, url), request.body.size());
    Clock& clock = environment_.clock();
    Pool& pool = pools_.try_emplace({url.secure, url.host, url.port, request.ca_file.native()}, clock).first->second;

    // The server may have closed a pooled connection meanwhile; then the request goes on a new one.
    for (auto connection = request.is_repeatable ? pool.take() : nullptr;; connection = nullptr) {
      const bool pooled = connection != nullptr;
      if (!pooled) {
        connection =
            std::make_unique<Connection>(co_await connector_.connect(url, request.ca_file, request.idle_timeout));
      }
      auto exchange = std::make_unique<Exchange>(std::move(connection), pool, beats_, clock, request.method == "HEAD");
      if (co_await exchange->begin(head, request.body, request.idle_timeout)) co_return exchange;
      if (!pooled) {
        throw Error(Errc::network, fmt::format("{} closed the connection without an answer; check the URL's scheme "
                                               "and port, and the server's log",
                                               url.authority()));
      }
    }
  }

  Task<Upgrade> open_websocket(const HttpRequest& request, std::size_t max_message_bytes) override {
    const Url url = Url::parse(request.url);
    const Headers headers = with_credentials(request.headers, url);
    auto stream = co_await connector_.connect(url, request.ca_file, request.idle_timeout);
    co_return co_await request_websocket(environment_, std::move(stream), url, headers, max_message_bytes,
                                         request.idle_timeout);
  }

 private:
  /// Most requests go where the last one went.
  Url parsed(const std::string& text) {
    if (!last_url_ || last_url_->first != text) last_url_ = {text, Url::parse(text)};
    return last_url_->second;
  }

  Headers with_credentials(Headers headers, const Url& url) {
    if (!url.credentials.empty()) {
      const std::string encoded = base64(url.credentials);
      environment_.hide(encoded);
      headers.emplace_back("Authorization", "Basic " + encoded);
    }
    return headers;
  }

  Environment& environment_;
  Connector connector_;
  Beats beats_;
  std::optional<std::pair<std::string, Url>> last_url_;
  std::map<std::tuple<bool, std::string, std::uint16_t, std::string>, Pool> pools_;
};

}  // namespace

std::unique_ptr<Network> make_system_network(Environment& environment) {
  return std::make_unique<SystemNetwork>(environment);
}

}  // namespace confab
