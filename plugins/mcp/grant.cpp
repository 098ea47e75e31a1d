#include "grant.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <cstdlib>

#include "discovery.hpp"

namespace confab::mcp {
namespace {

constexpr std::array<std::pair<const char*, std::string Grant::*>, 11> grant_texts{{
    {"id", &Grant::id},
    {"server_url", &Grant::server_url},
    {"resource", &Grant::resource},
    {"issuer", &Grant::issuer},
    {"token_endpoint", &Grant::token_endpoint},
    {"revocation_endpoint", &Grant::revocation_endpoint},
    {"client_id", &Grant::client_id},
    {"client_secret", &Grant::client_secret},
    {"auth_method", &Grant::auth_method},
    {"access_token", &Grant::access_token},
    {"refresh_token", &Grant::refresh_token},
}};

Task<ApiResponse> post_as_client(Environment& environment, const OAuthSettings& settings, const Grant& grant,
                                 std::string url, Form form) {
  // A code or a refresh token that arrives twice looks stolen, and may end the login.
  HttpRequest request{.method = "POST",
                      .url = std::move(url),
                      .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
                      .is_repeatable = false};
  const bool is_from_file = grant.client_id == settings.client_id && is_same_issuer(grant.issuer, settings.issuer);
  const std::string& secret = is_from_file ? settings.client_secret.reveal() : grant.client_secret;
  if (grant.auth_method == "client_secret_basic") {
    const std::string credentials = base64(form_escaped(grant.client_id) + ':' + form_escaped(secret));
    environment.hide(credentials);
    request.headers.emplace_back("Authorization", "Basic " + credentials);
  } else {
    form.emplace_back("client_id", grant.client_id);
    if (grant.auth_method == "client_secret_post") form.emplace_back("client_secret", secret);
  }
  request.body = form_text(form);
  return ask_endpoint(environment, settings, std::move(request), nullptr);
}

/// A little before the token's end, so that it does not run out on the way.
std::int64_t time_to_renew(Time now, const Json& expires_in) {
  constexpr double longest = 1e9;
  const double seconds =
      std::strtod((expires_in.is_string() ? expires_in.get<std::string>() : expires_in.dump()).c_str(), nullptr);
  if (!(seconds > 0 && seconds < longest)) return 0;
  return now.time_since_epoch().count() + static_cast<std::int64_t>(1000 * std::max(seconds - 60, seconds / 2));
}

}  // namespace

Grant Grant::from(const Json& kept) {
  const Json& renew_at = field(kept, {"renew_at"});
  Grant grant{.renew_at = renew_at.is_number_integer() ? renew_at.get<std::int64_t>() : 0,
              .scopes = texts_in(field(kept, {"scopes"})),
              .wanted_scopes = texts_in(field(kept, {"wanted_scopes"}))};
  for (const auto& [key, text] : grant_texts) grant.*text = text_field(kept, {key});
  return grant;
}

Json Grant::json() const {
  Json kept = {{"renew_at", renew_at}, {"scopes", scopes}, {"wanted_scopes", wanted_scopes}};
  for (const auto& [key, text] : grant_texts) kept[key] = this->*text;
  return kept;
}

bool Grant::is_for(const OAuthSettings& settings) const {
  return server_url == settings.server.url && (settings.issuer.empty() || is_same_issuer(issuer, settings.issuer));
}

Task<> fetch_tokens(Environment& environment, const OAuthSettings& settings, Grant& grant, Form form) {
  form.emplace_back("resource", grant.resource);
  const Time asked = environment.clock().now();
  const ApiResponse response =
      co_await post_as_client(environment, settings, grant, grant.token_endpoint, std::move(form));
  const Json answer = response.json();
  const std::string token = text_field(answer, {"access_token"});
  if (response.status != 200 || token.empty()) {
    const std::string why = "its authorization server gave no token: " + refusal_in(response);
    if (response.status == 429 || response.status >= 500 || !answer.contains("error"))
      throw Error(Errc::unavailable, why);
    throw TokensRefused(why, text_field(answer, {"error"}));
  }
  if (const std::string type = text_field(answer, {"token_type"}); !type.empty() && !boost::iequals(type, "bearer"))
    throw Error(Errc::bad_response,
                fmt::format("its tokens are of type {:?}, and confab takes only Bearer", shorten(type, 40)));
  grant.access_token = token;
  if (std::string next = text_field(answer, {"refresh_token"}); !next.empty()) grant.refresh_token = std::move(next);
  grant.renew_at = time_to_renew(asked, field(answer, {"expires_in"}));
}

Task<> revoke_tokens(Environment& environment, const OAuthSettings& settings, const Grant& grant) {
  const Form tokens{{"refresh_token", grant.refresh_token}, {"access_token", grant.access_token}};
  for (const auto& [kind, token] : tokens) {
    if (token.empty()) continue;
    Form form{{"token", token}, {"token_type_hint", kind}};
    const ApiResponse response =
        co_await post_as_client(environment, settings, grant, grant.revocation_endpoint, std::move(form));
    // Not every server can revoke an access token, which soon runs out by itself.
    if (response.status / 100 != 2 && (kind == "refresh_token" || grant.refresh_token.empty()))
      throw Error(Errc::request_refused, refusal_in(response));
  }
}

}  // namespace confab::mcp
