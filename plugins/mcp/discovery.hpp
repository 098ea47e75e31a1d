#pragma once

#include "oauth.hpp"

namespace confab::mcp {

/// Where and how to log in to one MCP server. Each endpoint is confidential, or empty if it is not offered.
struct Authority {
  /// What tokens are asked for.
  std::string resource;
  Scopes resource_scopes;

  std::string issuer;
  std::string authorization_endpoint;
  std::string token_endpoint;
  std::string registration_endpoint;
  std::string revocation_endpoint;
  /// Of the token endpoint; none if it does not say.
  std::vector<std::string> auth_methods;
  bool takes_metadata_documents = false;
  bool offers_offline_access = false;
  /// Its redirects have `iss`.
  bool names_itself = false;
};

/// A final slash makes no difference to where an issuer's metadata is, so it makes none here.
inline bool is_same_issuer(const std::string& one, const std::string& other) {
  return base_url(one) == base_url(other);
}

/// Reads the metadata of the server, and then of its authorization server. `challenge` is the server's, if it made one.
Task<Authority> discover_authority(Environment& environment, const OAuthSettings& settings,
                                   std::optional<Challenge> challenge);

}  // namespace confab::mcp
