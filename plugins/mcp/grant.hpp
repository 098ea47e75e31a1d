#pragma once

#include <cstdint>

#include "oauth.hpp"

namespace confab::mcp {

/// One person's login to one server, as the vault keeps it. It has all that a renewal needs, so that its tokens go only
/// where they came from, whatever the bot's file or the server says later.
struct Grant {
  /// What `kept` lacks is empty.
  static Grant from(const Json& kept);
  [[nodiscard]] Json json() const;

  /// Whether it was made for the server and the issuer that the file names now.
  [[nodiscard]] bool is_for(const OAuthSettings& settings) const;
  [[nodiscard]] bool serves(const OAuthSettings& settings) const { return is_for(settings) && !access_token.empty(); }

  /// New at each login.
  std::string id;
  std::string server_url;
  std::string resource;
  std::string issuer;
  std::string token_endpoint;
  std::string revocation_endpoint;
  std::string client_id;
  /// Only one that dynamic registration gave.
  std::string client_secret;
  std::string auth_method;
  /// Both are empty once the authorization server has ended the login.
  std::string access_token;
  std::string refresh_token;
  /// In milliseconds since 1970; 0 for never.
  std::int64_t renew_at = 0;
  Scopes scopes;
  /// Those that the server has found missing.
  Scopes wanted_scopes;
};

/// The token endpoint has answered, and will answer the same again.
struct TokensRefused : Error {
  TokensRefused(const std::string& why, std::string oauth_code)
      : Error(Errc::unauthorized, why), reason(std::move(oauth_code)) {}

  /// Such as "invalid_grant".
  std::string reason;
};

/// Trades what `form` names for tokens, and puts them in `grant`.
Task<> fetch_tokens(Environment& environment, const OAuthSettings& settings, Grant& grant, Form form);
/// The grant must have a `revocation_endpoint`.
Task<> revoke_tokens(Environment& environment, const OAuthSettings& settings, const Grant& grant);

}  // namespace confab::mcp
