#include "oauth_options.hpp"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

namespace confab::mcp {
namespace {

std::optional<std::string> check_issuer(const std::string& url) {
  if (is_confidential(url)) return std::nullopt;
  return "an authorization server needs an https address without a password, unless it is on this machine";
}

std::optional<std::string> check_redirect(const std::string& url) {
  if (is_on_loopback(url)) return std::nullopt;
  return "`confab login` waits for the browser on this machine; use an address like http://127.0.0.1:8765/callback";
}

}  // namespace

Option oauth_option() {
  return Option::object(
      "oauth", "How people log in with `confab login`. Most servers need none of this.",
      {
          Option::text("share", "The user whose login serves everyone, in groups too; by default each has their own."),
          Option::list_of(
              Option::text("scopes", "The permissions to ask for; by default those that the server names.")),
          Option::url("issuer", "The only authorization server to use.", {"http", "https"}).checked_by(check_issuer),
          Option::text("client_id", "Of a client that is registered at `issuer`; by default confab registers itself."),
          Option::secret("client_secret", "That client's secret, if it has one."),
          Option::url("client_metadata_url", "A client ID metadata document, for a server that takes those.",
                      {"https"}),
          Option::url("redirect_url", "Where the browser comes back to. Port 0 is any free one.", {"http"})
              .checked_by(check_redirect)
              .defaults_to("http://127.0.0.1:0/callback"),
      });
}

std::optional<OAuthSettings> oauth_settings_in(const Options& options, const HttpRequest& server) {
  const auto is_authorization = [](const auto& header) { return boost::iequals(header.first, "authorization"); };
  const bool has_token = std::ranges::any_of(server.headers, is_authorization);
  if (has_token || !is_confidential(server.url)) {
    if (!options.has("oauth")) return std::nullopt;
    options.refuse("oauth",
                   has_token ? "`oauth` and an Authorization header exclude each other; keep one"
                             : "a login needs an https `url` without a password, unless the server is on this machine");
  }
  const Options oauth = options.object("oauth");
  const auto text = [&oauth](const char* name) { return oauth.has(name) ? oauth.text(name) : ""; };
  if (oauth.has("client_secret") && !oauth.has("client_id"))
    oauth.refuse("client_secret", "`client_secret` needs the `client_id` that it belongs to");
  return OAuthSettings{.name = options.text("name"),
                       .server = server,
                       .issuer = text("issuer"),
                       .client_id = text("client_id"),
                       .client_secret = oauth.has("client_secret") ? oauth.secret("client_secret") : Secret(),
                       .client_metadata_url = text("client_metadata_url"),
                       .redirect_url = oauth.text("redirect_url"),
                       .scopes = oauth.texts("scopes"),
                       .sharer = text("share")};
}

}  // namespace confab::mcp
