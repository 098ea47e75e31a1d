#pragma once

#include "program/log.hpp"
#include "serve/api_keys.hpp"
#include "serve/metrics.hpp"
#include "serve/rate_limit.hpp"
#include "serve/routes.hpp"
#include "serve/settings.hpp"
#include "serve/visitor_gate.hpp"

namespace confab::serve {

/// Takes each request to its route: finds out who is calling, refuses what must be refused, and keeps the record.
class FrontDesk {
 public:
  struct Parts {
    Node& node;
    const Routes& routes;
    ApiKeys& keys;
    Metrics& metrics;
    cli::Log& log;
  };

  FrontDesk(const Parts& parts, const Settings& settings)
      : parts_(parts), origins_(settings.allowed_origins), rate_(settings.requests_per_minute), visitors_(parts.node) {}

  Task<> handle(server::Exchange& exchange);
  /// See `Exchange::CommonHeaders`.
  [[nodiscard]] Headers cors_headers_for(const server::IncomingRequest& request) const;

 private:
  /// What is known of a request, for the log.
  struct Visit {
    std::string route = "unknown";
    std::string user;
    /// Unless it fails, it is logged only for debugging.
    bool is_routine = false;
  };

  Task<> dispatch(server::Exchange& exchange, Visit& visit);
  Task<> dispatch_for_visitor(server::Exchange& exchange, Visit& visit);
  void check_rate(const std::string& user);
  void record(const server::Exchange& exchange, const Visit& visit, Duration took,
              const std::optional<HttpError>& failure);

  Parts parts_;
  std::vector<std::string> origins_;
  RateLimit rate_;
  VisitorGate visitors_;
};

}  // namespace confab::serve
