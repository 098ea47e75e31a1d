#include "discovery.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/url.hpp>

namespace confab::mcp {
namespace {

constexpr int max_redirects = 3;

/// A URL in the parts between which a well-known name goes.
struct SplitUrl {
  /// Both are empty if it is no URL.
  explicit SplitUrl(std::string_view url) {
    const auto parsed = boost::urls::parse_uri(url);
    if (!parsed) return;
    const std::uint16_t usual_port = parsed->scheme_id() == boost::urls::scheme::https ? 443 : 80;
    origin = boost::to_lower_copy(std::string(parsed->scheme()) + "://" + std::string(parsed->encoded_host()));
    if (parsed->has_port() && parsed->port_number() != usual_port) origin += ':' + std::string(parsed->port());
    path = base_url(std::string(parsed->encoded_path()));
  }

  std::string origin;
  /// Without a final slash.
  std::string path;
};

[[noreturn]] void distrust(const std::string& why) { throw Error(Errc::bad_response, why); }

class Discovery {
 public:
  Discovery(Environment& environment, const OAuthSettings& settings)
      : environment_(environment), settings_(settings), server_(settings.server.url) {}

  Task<Authority> run(std::optional<Challenge> challenge) {
    std::vector<std::string> places{server_.origin + "/.well-known/oauth-protected-resource" + server_.path,
                                    server_.origin + "/.well-known/oauth-protected-resource"};
    if (challenge && !challenge->resource_metadata.empty()) places.insert(places.begin(), challenge->resource_metadata);
    const Json resource = co_await first_document(std::move(places), "authorization_servers");
    if (resource.is_null() && !challenge) throw Error(Errc::not_found, "it offers no login, and answers without one");
    const std::string issuer = take_resource(resource);

    const SplitUrl parts(checked("authorization server", issuer));
    places = {parts.origin + "/.well-known/oauth-authorization-server" + parts.path,
              parts.origin + "/.well-known/openid-configuration" + parts.path,
              parts.origin + parts.path + "/.well-known/openid-configuration"};
    const Json metadata = co_await first_document(std::move(places), "issuer");
    if (!metadata.is_null()) {
      take_metadata(issuer, metadata);
    } else if (resource.is_null()) {
      // Version 2025-03-26 of the protocol has fixed paths for a server without metadata.
      authority_.issuer = issuer;
      authority_.authorization_endpoint = parts.origin + "/authorize";
      authority_.token_endpoint = parts.origin + "/token";
      authority_.registration_endpoint = parts.origin + "/register";
    } else {
      distrust(fmt::format("its authorization server {:?} has no metadata at a well-known address", issuer));
    }
    co_return authority_;
  }

 private:
  /// A server elsewhere has no business sending confab to this machine's own ports.
  [[nodiscard]] std::string checked(std::string_view what, std::string url) const {
    const bool may_be_local = is_on_loopback(settings_.server.url) || is_on_loopback(settings_.issuer);
    if (is_confidential(url) && (may_be_local || !is_on_loopback(url))) return url;
    distrust(fmt::format("it gives {:?} as its {}, which is {}; tell whoever runs it", shorten(url, 200), what,
                         is_confidential(url) ? "on this machine" : "no plain https address"));
  }

  Task<ApiResponse> fetch(std::string url) {
    for (int redirects = 0;; ++redirects) {
      const HttpRequest request{.url = checked("address for metadata", url)};
      ApiResponse response = co_await ask_endpoint(environment_, settings_, request, nullptr);
      const auto next = boost::urls::parse_uri_reference(response.location);
      boost::urls::url resolved;
      if (response.status / 100 != 3 || redirects == max_redirects || !next ||
          !boost::urls::resolve(boost::urls::url_view(url), *next, resolved)) {
        co_return response;
      }
      url = resolved.buffer();
    }
  }

  /// The first of them that has `key`, or null.
  Task<Json> first_document(std::vector<std::string> urls, const char* key) {
    urls.erase(std::unique(urls.begin(), urls.end()), urls.end());
    std::string outage;
    for (const std::string& url : urls) {
      const ApiResponse response = co_await fetch(url);
      if (Json document = response.json(); response.status == 200 && document.contains(key)) co_return document;
      if (response.status == 429 || response.status >= 500)
        outage = fmt::format("{} answered HTTP {}", url, response.status);
    }
    if (!outage.empty()) throw Error(Errc::unavailable, outage + "; try again later");
    co_return nullptr;
  }

  /// Gives the issuer to ask.
  std::string take_resource(const Json& document) {
    if (document.is_null()) {
      authority_.resource = server_.origin + server_.path;
      return settings_.issuer.empty() ? server_.origin : settings_.issuer;
    }
    authority_.resource = text_field(document, {"resource"});
    authority_.resource_scopes = texts_in(field(document, {"scopes_supported"}));
    const SplitUrl named(authority_.resource);
    if (named.origin != server_.origin || !(server_.path + '/').starts_with(named.path + '/')) {
      distrust(fmt::format("it asks for a token to {:?}, which is another server; check `url`",
                           shorten(authority_.resource, 200)));
    }
    const std::vector<std::string> issuers = texts_in(field(document, {"authorization_servers"}));
    if (issuers.empty()) distrust("it names no authorization server; tell whoever runs it");
    for (const std::string& issuer : issuers) {
      if (settings_.issuer.empty() || is_same_issuer(issuer, settings_.issuer)) return issuer;
    }
    distrust(
        fmt::format("its authorization server is {:?}, and not the `issuer` under `oauth`; correct that, and "
                    "register the client there",
                    shorten(issuers.front(), 200)));
  }

  void take_metadata(const std::string& issuer, const Json& document) {
    const auto lists = [&document](const char* key, const std::string& item) {
      return std::ranges::count(texts_in(field(document, {key})), item) > 0;
    };
    const auto endpoint = [&](const char* key, bool is_needed) {
      const std::string url = text_field(document, {key});
      return url.empty() && !is_needed ? url : checked(key, url);
    };
    authority_.issuer = text_field(document, {"issuer"});
    if (!is_same_issuer(authority_.issuer, issuer)) {
      distrust(fmt::format("its authorization server {:?} calls itself {:?}; tell whoever runs it", issuer,
                           shorten(authority_.issuer, 200)));
    }
    if (!lists("code_challenge_methods_supported", "S256"))
      distrust("its authorization server does not offer PKCE with S256, without which a login can be stolen");
    authority_.authorization_endpoint = endpoint("authorization_endpoint", true);
    authority_.token_endpoint = endpoint("token_endpoint", true);
    authority_.registration_endpoint = endpoint("registration_endpoint", false);
    authority_.revocation_endpoint = endpoint("revocation_endpoint", false);
    authority_.auth_methods = texts_in(field(document, {"token_endpoint_auth_methods_supported"}));
    authority_.takes_metadata_documents = field(document, {"client_id_metadata_document_supported"}) == true;
    authority_.offers_offline_access = lists("scopes_supported", "offline_access");
    authority_.names_itself = field(document, {"authorization_response_iss_parameter_supported"}) == true;
  }

  Environment& environment_;
  const OAuthSettings& settings_;
  SplitUrl server_;
  Authority authority_;
};

}  // namespace

Task<Authority> discover_authority(Environment& environment, const OAuthSettings& settings,
                                   std::optional<Challenge> challenge) {
  Discovery discovery(environment, settings);
  co_return co_await discovery.run(std::move(challenge));
}

}  // namespace confab::mcp
