#include "login.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <boost/url/parse.hpp>

#include "account.hpp"
#include "common/cut_secrets.hpp"
#include "connection.hpp"
#include "discovery.hpp"
#include "grant.hpp"

namespace confab::mcp {
namespace {

constexpr Duration probe_patience = std::chrono::seconds(30);

std::string unguessable(Environment& environment) {
  std::string text;
  while (text.size() < 64) text += fmt::format("{:016x}", environment.random());
  return text;
}

std::string code_challenge_for(const std::string& verifier) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  SHA256(reinterpret_cast<const unsigned char*>(verifier.data()), verifier.size(), hash.data());
  std::string text = base64({reinterpret_cast<const char*>(hash.data()), hash.size()});
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

std::optional<std::string> parameter_in(const std::string& query, std::string_view name) {
  const std::string reference = '?' + query;
  const auto parsed = boost::urls::parse_relative_ref(reference);
  if (!parsed) return std::nullopt;
  for (const boost::urls::param& one : parsed->params()) {
    if (one.key == name) return valid_utf8(one.value);
  }
  return std::nullopt;
}

/// The first of `wanted` that the token endpoint takes.
std::string auth_method_among(const Authority& authority, const std::vector<std::string>& wanted) {
  if (authority.auth_methods.empty()) return wanted.front();
  const auto found = std::ranges::find_first_of(wanted, authority.auth_methods);
  if (found != wanted.end()) return *found;
  throw Error(Errc::bad_response,
              fmt::format("its authorization server knows a client only by {}, which confab cannot do",
                          fmt::join(authority.auth_methods, " or ")));
}

std::string auth_method_for(const Authority& authority, std::string_view secret) {
  return secret.empty() ? "none" : auth_method_among(authority, {"client_secret_basic", "client_secret_post", "none"});
}

class LoginFlow {
 public:
  LoginFlow(Environment& environment, const OAuthSettings& settings) : environment_(environment), settings_(settings) {}

  Task<Grant> run(Grant earlier, Browser& browser) {
    const std::optional<Challenge> challenge = co_await probe();
    authority_ = co_await discover_authority(environment_, settings_, challenge);
    grant_ = {.id = unguessable(environment_),
              .server_url = settings_.server.url,
              .resource = authority_.resource,
              .issuer = authority_.issuer,
              .token_endpoint = authority_.token_endpoint,
              .revocation_endpoint = authority_.revocation_endpoint};
    choose_scopes(challenge.value_or(Challenge()),
                  earlier.is_for(settings_) && earlier.issuer == grant_.issuer ? earlier : Grant());
    redirect_url_ = browser.listen(settings_.redirect_url);
    co_await choose_client();

    const std::string verifier = unguessable(environment_);
    const std::string state = unguessable(environment_);
    environment_.hide(verifier);
    const auto is_ours = [state](const std::string& query) { return parameter_in(query, "state") == state; };
    const std::string code = code_in(co_await browser.visit(authorization_url(verifier, state), is_ours));
    environment_.hide(code);
    Form form{{"grant_type", "authorization_code"},
              {"code", code},
              {"redirect_uri", redirect_url_},
              {"code_verifier", verifier}};
    co_await fetch_tokens(environment_, settings_, grant_, std::move(form));
    co_return grant_;
  }

 private:
  /// What the server says to someone without a token; nothing if it lists its tools.
  Task<std::optional<Challenge>> probe() {
    TaskGroup tasks(environment_);
    const auto connection = std::make_shared<Connection>(
        environment_, tasks, make_http(environment_, settings_.server, sender_without_login(environment_, true)));
    std::optional<Challenge> challenge;
    const auto ask = [&]() -> Task<> {
      try {
        co_await connection->open(true);
        co_await connection->list_tools();
      } catch (const LoginNeeded& needed) {
        challenge = needed.challenge;
      }
    };
    const auto ask_in_time = [&]() -> Task<> {
      if (!co_await within(environment_, probe_patience, ask)) throw Error(Errc::timeout, "it gave no answer in 30s");
    };
    const std::optional<Error> failure = co_await attempt(ask_in_time());
    co_await attempt(connection->close());
    tasks.cancel_all();
    co_await tasks.join();
    if (failure) throw Error(*failure);
    co_return challenge;
  }

  void choose_scopes(const Challenge& challenge, const Grant& earlier) {
    Scopes& scopes = grant_.scopes = settings_.scopes;
    if (scopes.empty()) {
      add_scopes(scopes, challenge.scopes.empty() ? authority_.resource_scopes : challenge.scopes);
      add_scopes(scopes, earlier.scopes);
    }
    grant_.wanted_scopes = earlier.wanted_scopes;
    add_scopes(scopes, earlier.wanted_scopes);
    // Alone, it would take the place of the server's default scopes.
    if (authority_.offers_offline_access && !scopes.empty()) add_scopes(scopes, {"offline_access"});
  }

  Task<> choose_client() {
    if (!settings_.client_id.empty()) {
      if (settings_.issuer.empty()) {
        throw Error(Errc::invalid_input,
                    fmt::format("`client_id` is sent only to the `issuer` beside it. If the client is registered at "
                                "{0:?}, add `issuer: {0:?}` under `oauth`",
                                authority_.issuer));
      }
      grant_.client_id = settings_.client_id;
      grant_.auth_method = auth_method_for(authority_, settings_.client_secret.reveal());
    } else if (!settings_.client_metadata_url.empty() && authority_.takes_metadata_documents) {
      grant_.client_id = settings_.client_metadata_url;
      grant_.auth_method = "none";
    } else if (!authority_.registration_endpoint.empty()) {
      co_await register_client();
    } else {
      throw no_client("its authorization server does not let clients register themselves");
    }
  }

  /// Anew for each login, since a client that the server has forgotten would end in the browser, out of confab's sight.
  Task<> register_client() {
    const std::vector<std::string> methods{"none", "client_secret_basic", "client_secret_post"};
    Json client = {{"client_name", "confab"},
                   {"application_type", "native"},
                   {"redirect_uris", Json::array({redirect_url_})},
                   {"grant_types", Json::array({"authorization_code", "refresh_token"})},
                   {"response_types", Json::array({"code"})},
                   {"token_endpoint_auth_method", auth_method_among(authority_, methods)}};
    if (!grant_.scopes.empty()) client["scope"] = fmt::to_string(fmt::join(grant_.scopes, " "));
    const HttpRequest request{.method = "POST", .url = authority_.registration_endpoint};
    const ApiResponse response = co_await ask_endpoint(environment_, settings_, request, std::move(client));
    const Json answer = response.json();
    grant_.client_id = text_field(answer, {"client_id"});
    if (response.status / 100 != 2 || grant_.client_id.empty())
      throw no_client("its authorization server did not register confab: " + refusal_in(response));
    grant_.client_secret = text_field(answer, {"client_secret"});
    environment_.hide(grant_.client_secret);
    grant_.auth_method = text_field(answer, {"token_endpoint_auth_method"});
    if (grant_.client_secret.empty() || std::ranges::count(methods, grant_.auth_method) == 0)
      grant_.auth_method = auth_method_for(authority_, grant_.client_secret);
  }

  [[nodiscard]] Error no_client(std::string_view why) const {
    return {Errc::request_refused,
            fmt::format("{}. Register a client at {:?}, and give its `issuer`, `client_id` and `redirect_url` under "
                        "`oauth`; or give a token under `headers`",
                        why, authority_.issuer)};
  }

  [[nodiscard]] std::string authorization_url(const std::string& verifier, const std::string& state) const {
    const std::string endpoint =
        authority_.authorization_endpoint.substr(0, authority_.authorization_endpoint.find('#'));
    // Without the prompt, OpenID Connect passes over that scope.
    const bool is_offline = std::ranges::count(grant_.scopes, "offline_access") > 0;
    return endpoint + (endpoint.find('?') == std::string::npos ? '?' : '&') +
           form_text({{"response_type", "code"},
                      {"client_id", grant_.client_id},
                      {"redirect_uri", redirect_url_},
                      {"scope", fmt::to_string(fmt::join(grant_.scopes, " "))},
                      {"prompt", is_offline ? "consent" : ""},
                      {"resource", grant_.resource},
                      {"code_challenge", code_challenge_for(verifier)},
                      {"code_challenge_method", "S256"},
                      {"state", state}});
  }

  [[nodiscard]] std::string code_in(const std::string& query) const {
    const std::optional<std::string> issuer = parameter_in(query, "iss");
    if (issuer ? *issuer != authority_.issuer : authority_.names_itself) {
      throw Error(Errc::bad_response,
                  fmt::format("the browser's answer does not name {:?} as its issuer, so it may come "
                              "from another server; tell whoever runs that one",
                              authority_.issuer));
    }
    std::string code = parameter_in(query, "code").value_or("");
    if (!code.empty()) return code;
    const std::optional<std::string> words = parameter_in(query, "error_description");
    throw Error(
        Errc::unauthorized,
        fmt::format("the login was not granted: {:?}",
                    whole_words(parameter_in(query, "error").value_or("no code") + (words ? ": " + *words : ""), 500)));
  }

  Environment& environment_;
  const OAuthSettings& settings_;
  Authority authority_;
  std::string redirect_url_;
  Grant grant_;
};

Task<std::string> log_in(Environment& environment, OAuthSettings settings, std::shared_ptr<Vault> vault,
                         std::string user, Browser& browser) {
  if (!settings.sharer.empty() && vault->login_command(settings.sharer) != vault->login_command(user)) {
    throw Error(Errc::invalid_input, fmt::format("everyone uses {} with the login that `share` names; run `{}`",
                                                 settings.name, vault->login_command(settings.sharer)));
  }
  LoginFlow flow(environment, settings);
  try {
    const Grant grant = co_await flow.run(Grant::from(co_await vault->read(user)), browser);
    co_await vault->write(user, grant.json());
  } catch (const Error& error) {
    throw error.with_message(fmt::format("cannot log in to {}: {}", settings.name, error.what()));
  }
  co_return fmt::format(
      "{} is logged in to {}, {}.", user, settings.name,
      settings.sharer.empty() ? "for their own private conversations" : "for everyone who uses the bot");
}

Task<std::string> log_out(Environment& environment, OAuthSettings settings, std::shared_ptr<Vault> vault,
                          std::string user) {
  Json kept;
  const auto take = [&kept](Json& value) -> Task<> {
    kept = std::exchange(value, nullptr);
    co_return;
  };
  co_await vault->update(user, take);
  if (kept.is_null()) {
    // A damaged file reads as none.
    co_await vault->write(user, nullptr);
    co_return fmt::format("{} was not logged in to {}.", user, settings.name);
  }
  const Grant grant = Grant::from(kept);
  for (const std::string& secret : {grant.access_token, grant.refresh_token, grant.client_secret})
    environment.hide(secret);
  std::optional<Error> failure = Error(Errc::not_found, "the server offers no way to");
  if (!grant.revocation_endpoint.empty()) failure = co_await attempt(revoke_tokens(environment, settings, grant));
  std::string report = fmt::format("{} is logged out of {}.", user, settings.name);
  if (failure)
    report += fmt::format(" The tokens were not revoked ({}); withdraw confab's access in the account's settings.",
                          failure->what());
  co_return report;
}

}  // namespace

Login make_login(Environment& environment, const OAuthSettings& settings, const std::shared_ptr<Vault>& vault) {
  return {.name = settings.name,
          .log_in = [&environment, settings, vault](
                        std::string user,
                        Browser& browser) { return log_in(environment, settings, vault, std::move(user), browser); },
          .log_out = [&environment, settings,
                      vault](std::string user) { return log_out(environment, settings, vault, std::move(user)); }};
}

}  // namespace confab::mcp
