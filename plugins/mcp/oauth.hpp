#pragma once

#include <confab/error.hpp>
#include <confab/network.hpp>
#include <confab/secret.hpp>
#include <optional>
#include <string>
#include <vector>

#include "common/json_api.hpp"

/// What the parts of OAuth share.
namespace confab::mcp {

using Scopes = std::vector<std::string>;
using Form = std::vector<std::pair<std::string, std::string>>;

/// An entry's `oauth`, with what else it needs of the entry. An empty text was not given.
struct OAuthSettings {
  std::string name;
  /// The MCP server's address, headers and certificates. Only the certificates serve for other hosts.
  HttpRequest server;
  std::string issuer;
  std::string client_id;
  Secret client_secret;
  std::string client_metadata_url;
  std::string redirect_url;
  Scopes scopes;
  /// The person whose login serves everyone.
  std::string sharer;
};

/// What a `WWW-Authenticate` header says of Bearer tokens.
struct Challenge {
  /// Nothing if it says nothing of them.
  static std::optional<Challenge> in(const HttpResponse& response);

  std::string error;
  Scopes scopes;
  std::string resource_metadata;
};

/// The server did not act, and a login may mend that. The message reads after the server's name.
struct LoginNeeded : Error {
  explicit LoginNeeded(const std::string& why, Challenge asked = {})
      : Error(Errc::unauthorized, why), challenge(std::move(asked)) {}

  Challenge challenge;
};

/// Adds those that it lacks, up to a hundred.
void add_scopes(Scopes& scopes, const Scopes& more);
/// The texts in a JSON array; none for anything else.
std::vector<std::string> texts_in(const Json& array);

bool is_on_loopback(std::string_view url);
/// Whether a secret may be sent there: over https, or on loopback.
bool is_confidential(std::string_view url);

std::string form_escaped(std::string_view text);
/// As a query, or as the body of a form. Empty values are left out.
std::string form_text(const Form& form);

/// One request to an endpoint of OAuth, within a few seconds. `body` goes as JSON unless it is null.
Task<ApiResponse> ask_endpoint(Environment& environment, const OAuthSettings& settings, HttpRequest request, Json body);
/// What an endpoint's refusal says, for people.
std::string refusal_in(const ApiResponse& response);

}  // namespace confab::mcp
