#pragma once

#include <confab/async.hpp>
#include <confab/network.hpp>
#include <confab/processes.hpp>
#include <confab/text.hpp>
#include <memory>
#include <nlohmann/json.hpp>

namespace confab::mcp {

constexpr std::size_t max_message_bytes = std::size_t{16} << 20U;
constexpr const char* version_key = "io.modelcontextprotocol/protocolVersion";

/// Null if `object` is no object, or lacks the key.
const Json& member(const Json& object, const std::string& key);
/// Empty unless that member is text.
std::string text_of(const Json& object, const std::string& key);
/// The JSON-RPC messages in `text`: one, a batch, or none if it is anything else.
std::vector<Json> messages_in(std::string_view text);

/// The server has forgotten the session, and so did not act on the request.
struct SessionLost : Error {
  SessionLost() : Error(Errc::unavailable, "it keeps forgetting its session") {}
};

/// Notices a server that says far more than it is asked for.
class FloodGauge {
 public:
  explicit FloodGauge(Clock& clock) : clock_(clock) {}
  /// Throws `too_large` past 32 MiB or 20,000 pieces in ten seconds.
  void count(std::size_t bytes);

 private:
  Clock& clock_;
  Time since_;
  std::size_t bytes_ = 0;
  std::size_t pieces_ = 0;
};

/// Carries JSON-RPC to one run of a server. Once it is broken it stays so.
class Transport {
 public:
  virtual ~Transport() = default;

  /// Gives the response, which may hold an `error`. It waits until it is cancelled, if need be.
  virtual Task<Json> request(Json message, Headers headers) = 0;
  /// For a notification, or our response to the server.
  virtual Task<> send(Json message) = 0;
  /// Takes what a legacy server sends unasked, until that ends. Returns false if there is no need, or no such stream.
  virtual Task<bool> listen() { co_return false; }
  /// Ends it politely, within a few seconds.
  virtual Task<> close() = 0;
  /// Ends it at once.
  virtual void break_off(const std::string& why) {
    if (fault.empty()) fault = why;
  }
  [[nodiscard]] virtual bool is_http() const { return false; }

  /// Why it is broken; empty until then.
  std::string fault;
  /// What `initialize` agreed on.
  std::string legacy_version;
  bool tools_changed = false;

 protected:
  /// For a message with a `method`. Gives the response that it needs, or null.
  Json hear(const Json& message);
};

Task<std::shared_ptr<Transport>> start_stdio(Environment& environment, TaskGroup& tasks, Program program);
/// As `Network::send`. It may add a token, and throw `LoginNeeded`.
using Sender = std::function<Task<std::unique_ptr<HttpResponse>>(HttpRequest)>;
/// `base` has the address, the headers and the certificates of every request.
std::shared_ptr<Transport> make_http(Environment& environment, HttpRequest base, Sender sender = {});

}  // namespace confab::mcp
