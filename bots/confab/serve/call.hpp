#pragma once

#include <confab/network.hpp>
#include <confab/text.hpp>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/service/service.hpp"
#include "serve/http_error.hpp"

namespace confab::server {
class Exchange;
}

namespace confab::serve {

class Node;

using PathParameters = std::map<std::string, std::string, std::less<>>;

/// One HTTP request and its response. It lives until its route returns.
///
/// A route is never cancelled, not even when its client goes away.
class Call {
 public:
  Call(Node& node, server::Exchange& exchange, Caller caller, PathParameters parameters);

  [[nodiscard]] const std::string& method() const;
  /// Still encoded, and without the query.
  [[nodiscard]] const std::string& path() const;
  /// The path and the query, as they were sent.
  [[nodiscard]] std::string target() const;
  /// What stood for `{name}` in the route's pattern: decoded, valid UTF-8.
  [[nodiscard]] const std::string& parameter(std::string_view name) const;
  /// The query's names and values, in order: decoded, valid UTF-8.
  [[nodiscard]] const Headers& queries() const;
  [[nodiscard]] std::optional<std::string> query(std::string_view name) const;
  /// Names are in lower case.
  [[nodiscard]] const Headers& headers() const;
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const;
  [[nodiscard]] const std::string& body() const;
  /// Parses the body; an empty one is `{}`. Throws a 400 unless it is a JSON object of bounded size.
  [[nodiscard]] Task<Json> json() const;
  /// Runs `work`, whose cost follows the body's size: on a worker if that is large, so that other calls go on.
  [[nodiscard]] Task<> process_body(std::function<void()> work) const;

  [[nodiscard]] const Caller& caller() const { return caller_; }
  /// For a service key whose request names its user only in the body.
  void act_for(std::string user) { caller_.user = std::move(user); }
  /// For an operator: from now on, doors are those of the caller that `oversee` gave.
  void act_as(Caller overseer) { caller_ = std::move(overseer); }
  /// Throws a 404 `model_not_found` if there is none or the caller may not use it.
  [[nodiscard]] Door bot(std::string_view name) const;
  /// Those that the caller may use, in the order of the command line.
  [[nodiscard]] std::vector<Door> bots() const;
  [[nodiscard]] Node& node() const { return node_; }

  /// Text that is not UTF-8 is repaired.
  Task<> respond(int status, const Json& json, Headers headers = {});
  /// Sends `Cache-Control: no-store` unless `headers` has another.
  Task<> respond_bytes(int status, std::string content_type, std::string bytes, Headers headers = {});

  /// Begins a response that ends when the route returns. If the route throws after this, the connection is cut.
  Task<> begin_stream(std::string content_type = "text/event-stream", Headers headers = {}, int status = 200);
  /// Returns false once the client has gone, or was too slow. One write at a time.
  Task<bool> write(std::string_view piece);
  /// Writes one server-sent event. `name` may be empty.
  Task<bool> write_event(std::string_view name, std::string_view data);
  [[nodiscard]] bool client_has_gone() const;
  /// Awaits `signal`, and returns false if the client has gone. It may end early, with a pulse of `set` and `reset` on
  /// the signal, so all who wait for that do so in a loop. It keeps an event stream alive with comments, and also works
  /// before any response.
  Task<bool> wait_for(Signal& signal);
  /// That loop. Returns false if the client went first.
  Task<bool> wait_until_set(Signal& signal);

 private:
  Node& node_;
  server::Exchange& exchange_;
  Caller caller_;
  PathParameters parameters_;
  Headers queries_;
  bool streams_events_ = false;
  Time last_write_;
};

}  // namespace confab::serve
