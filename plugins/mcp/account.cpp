#include "account.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace confab::mcp {
namespace {

/// Those of several renewals, since a slow call may still bring back an earlier token.
constexpr std::size_t max_hidden = 9;

Task<std::unique_ptr<HttpResponse>> send_without_login(Network& network, HttpRequest request, bool takes_any_401) {
  std::unique_ptr<HttpResponse> response = co_await network.send(request);
  if (response->status() != 401) co_return response;
  const std::optional<Challenge> challenge = Challenge::in(*response);
  if (challenge || takes_any_401) throw LoginNeeded("needs a login", challenge.value_or(Challenge()));
  co_return response;
}

}  // namespace

Sender sender_without_login(Environment& environment, bool takes_any_401) {
  return [&environment, takes_any_401](HttpRequest request) {
    return send_without_login(environment.network(), std::move(request), takes_any_401);
  };
}

Task<std::unique_ptr<HttpResponse>> Account::send(HttpRequest request) {
  Grant grant = co_await current();
  if (grant.renew_at != 0 && environment_.clock().now() >= Time(Duration(grant.renew_at)) &&
      !grant.refresh_token.empty()) {
    // After a failure the old token may still do.
    co_await attempt(renew(grant.access_token));
    grant = co_await current();
  }
  std::unique_ptr<HttpResponse> response = co_await send_with(grant, request);
  if (response->status() == 401 && !grant.refresh_token.empty()) {
    co_await renew(grant.access_token);
    grant = co_await current();
    response = co_await send_with(grant, request);
  }
  if (response->status() == 401) throw LoginNeeded("no longer takes the login");
  if (response->status() != 403) co_return response;

  const Challenge challenge = Challenge::in(*response).value_or(Challenge());
  if (challenge.error != "insufficient_scope" || challenge.scopes.empty())
    throw Error(Errc::unauthorized, "it answered HTTP 403, so the account that is logged in may not do this");
  Scopes widened = grant.scopes;
  add_scopes(widened, challenge.scopes);
  const std::string wanted = excerpt(fmt::to_string(fmt::join(challenge.scopes, " ")), 300);
  if (widened == grant.scopes)
    throw LoginNeeded(fmt::format("wants the permission {:?}, which the last login asked for and did not get", wanted));
  co_await note_wanted(challenge.scopes);
  throw LoginNeeded(fmt::format("wants the further permission {:?}", wanted));
}

Task<std::unique_ptr<HttpResponse>> Account::send_with(const Grant& grant, HttpRequest request) {
  request.headers.emplace_back("Authorization", "Bearer " + grant.access_token);
  co_return co_await environment_.network().send(request);
}

Task<Grant> Account::current() {
  Grant grant = Grant::from(co_await vault_.read(user_));
  if (grant.id != login_ || !grant.serves(settings_)) throw LoginNeeded("needs a new login");
  hide_secrets_of(grant);
  co_return grant;
}

void Account::hide_secrets_of(const Grant& grant) {
  for (const std::string& secret : {grant.client_secret, grant.refresh_token, grant.access_token}) {
    if (std::erase(hidden_, secret) == 0) environment_.hide(secret);
    hidden_.push_back(secret);
  }
  for (; hidden_.size() > max_hidden; hidden_.pop_front()) environment_.stop_hiding(hidden_.front());
}

Task<> Account::renew(std::string stale_token) {
  if (!renewal_ || renewal_->ended.is_set() || renewal_->stale_token != stale_token) {
    renewal_ = std::make_shared<Renewal>();
    renewal_->stale_token = std::move(stale_token);
    tasks_.spawn([this, started = renewal_]() -> Task<> {
      try {
        co_await renew_in_vault(started->stale_token);
      } catch (...) {
        started->failure = std::current_exception();
      }
      started->ended.set();
    });
  }
  const std::shared_ptr<Renewal> renewal = renewal_;
  co_await renewal->ended.wait();
  if (renewal->failure) std::rethrow_exception(renewal->failure);
}

Task<> Account::renew_in_vault(std::string stale_token) {
  const auto change = [&](Json& kept) -> Task<> {
    Grant grant = Grant::from(kept);
    // Another process was first.
    if (grant.id != login_ || grant.access_token != stale_token) co_return;
    Form form{{"grant_type", "refresh_token"}, {"refresh_token", grant.refresh_token}};
    try {
      co_await fetch_tokens(environment_, settings_, grant, std::move(form));
    } catch (const TokensRefused& refused) {
      if (refused.reason != "invalid_grant") throw;
      grant.access_token = grant.refresh_token = "";
    }
    kept = grant.json();
  };
  try {
    co_await vault_.update(user_, change);
  } catch (const TokensRefused& refused) {
    throw LoginNeeded(fmt::format("needs a new login, since {}", refused.what()));
  } catch (const Error& error) {
    Error failure(Errc::unavailable, fmt::format("the login could not be renewed: {}", error.what()));
    failure.set_unsent();
    throw Error(failure);
  }
}

Task<> Account::note_wanted(Scopes scopes) {
  const auto change = [&](Json& kept) -> Task<> {
    Grant grant = Grant::from(kept);
    add_scopes(grant.wanted_scopes, scopes);
    if (grant.id == login_) kept = grant.json();
    co_return;
  };
  co_await vault_.update(user_, change);
}

Task<> Account::settle() {
  if (const std::shared_ptr<Renewal> renewal = renewal_) co_await renewal->ended.wait();
}

}  // namespace confab::mcp
