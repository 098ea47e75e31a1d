#pragma once

#include <confab/error.hpp>
#include <confab/network.hpp>
#include <confab/options.hpp>
#include <confab/trace.hpp>
#include <string>
#include <vector>

#include "models/providers/event_feed.hpp"

namespace confab {

/// The address, credentials and patience that every HTTP provider has.
class Endpoint {
 public:
  /// `url`, `api_key`, `headers`, `ca_file`, `idle_timeout` and `options`.
  static std::vector<Option> describe(std::string default_url, std::vector<std::string> schemes = {"http", "https"});

  /// The key goes in the header `key_header`, after `key_prefix`.
  Endpoint(Environment& environment, const Options& options, const std::string& key_header = "Authorization",
           const std::string& key_prefix = "Bearer ");

  [[nodiscard]] const std::string& host() const { return host_; }
  [[nodiscard]] Duration idle_timeout() const { return base_.idle_timeout; }
  /// Names the service and model, without any secret.
  [[nodiscard]] std::string maker(std::string_view provider, std::string_view model) const;

  /// A request for `path` below the `url` option, with the configured headers. A body is JSON.
  [[nodiscard]] HttpRequest request(std::string method, std::string_view path, std::string body = {}) const;
  /// Throws the service's error for any status but 2xx.
  Task<std::unique_ptr<HttpResponse>> send(const HttpRequest& request) const;
  /// Throws the service's error if it refuses the upgrade.
  Task<std::unique_ptr<WebSocket>> open_websocket(const HttpRequest& request, std::size_t max_message_bytes) const;
  /// Feeds the response to `decoder`, and returns only if the reply was whole.
  Task<> stream(HttpRequest request, EventDecoder& decoder, TraceContext trace = {}) const;

 private:
  Task<Error> read_refusal(HttpResponse& response, Duration patience) const;

  Environment& environment_;
  HttpRequest base_;
  std::string host_;
};

/// The `options` option as a compact JSON object. Refuses the keys in `reserved`, which the provider sets itself.
Json extra_request_fields(const Options& options, std::initializer_list<std::string_view> reserved);

/// Sets the headers of a trace, if there is one.
void pass_on(const TraceContext& trace, HttpRequest& request);

}  // namespace confab
