#pragma once

#include <string>
#include <vector>

#include "io/server/access.hpp"
#include "serve/call.hpp"

namespace confab::serve {

/// The keys of `CONFAB_API_KEYS` or the server's own, and who they stand for.
class ApiKeys {
 public:
  static constexpr const char* variable = "CONFAB_API_KEYS";
  /// The user of a service key.
  static constexpr std::string_view anyone = "*";

  /// Hides the keys. Throws `invalid_config`, without quoting the entry.
  explicit ApiKeys(Environment& environment);

  /// Adds the key of whoever runs the server.
  void add_own(std::string_view key);

  [[nodiscard]] bool empty() const { return ring_.empty(); }
  /// Throws `invalid_config` if a key is limited to a bot that is not among these.
  void check_bots(const std::vector<std::string>& served) const;

  /// Throws a 403 if the server has no keys and the request is for another host or from another site's page.
  void check_origin(const server::IncomingRequest& request) const;
  /// Whose key the request has, which may be `anyone`. Throws a 401, or a 429 after many.
  Task<Caller> holder(const server::IncomingRequest& request);
  /// Whom a request with the key of `holder` acts for. Throws for a `Confab-User` that is missing, bad, or not allowed.
  /// With `takes_ui_users`, a service key without one acts for whom a UI's header names, or else stays `anyone`.
  static Caller caller(const Caller& holder, const server::IncomingRequest& request, bool takes_ui_users);

 private:
  Clock& clock_;
  server::KeyRing ring_;
  std::vector<Caller> holders_;
};

}  // namespace confab::serve
