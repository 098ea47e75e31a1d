#pragma once

#include <confab/login.hpp>
#include <deque>
#include <exception>
#include <memory>

#include "grant.hpp"
#include "transport.hpp"

namespace confab::mcp {

/// Makes `LoginNeeded` of a 401 that asks for a Bearer token, or with `takes_any_401` of any.
Sender sender_without_login(Environment& environment, bool takes_any_401);

/// Sends requests with one login's token, which it reads from the vault each time, and renews.
class Account {
 public:
  /// `login` is the grant's `id`. After a logout or another login, every request throws `LoginNeeded`.
  Account(Environment& environment, TaskGroup& tasks, const OAuthSettings& settings, Vault& vault, std::string user,
          std::string login)
      : environment_(environment),
        tasks_(tasks),
        settings_(settings),
        vault_(vault),
        user_(std::move(user)),
        login_(std::move(login)) {}

  [[nodiscard]] const std::string& login() const { return login_; }
  Task<std::unique_ptr<HttpResponse>> send(HttpRequest request);
  /// Waits until a renewal that is under way has been kept.
  Task<> settle();

 private:
  struct Renewal {
    std::string stale_token;
    Signal ended;
    std::exception_ptr failure;
  };

  Task<Grant> current();
  void hide_secrets_of(const Grant& grant);
  Task<std::unique_ptr<HttpResponse>> send_with(const Grant& grant, HttpRequest request);
  /// In a task of its own: the server may have replaced the refresh token already when a caller is cancelled.
  Task<> renew(std::string stale_token);
  Task<> renew_in_vault(std::string stale_token);
  Task<> note_wanted(Scopes scopes);

  Environment& environment_;
  TaskGroup& tasks_;
  const OAuthSettings& settings_;
  Vault& vault_;
  std::string user_;
  std::string login_;
  std::shared_ptr<Renewal> renewal_;
  /// The oldest first.
  std::deque<std::string> hidden_;
};

}  // namespace confab::mcp
