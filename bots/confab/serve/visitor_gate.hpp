#pragma once

#include <map>
#include <string>
#include <string_view>

#include "io/server/exchange.hpp"
#include "serve/http_error.hpp"
#include "serve/node.hpp"
#include "serve/rate_limit.hpp"

namespace confab::serve {

/// Followed by a bot's name, it begins all the routes that a visitor's token opens, and none that a key opens.
constexpr std::string_view visitors_path = "/confab/visit/";

/// Who gets through to the routes for visitors. What it throws as an `HttpError`, anyone may see.
class VisitorGate {
 public:
  explicit VisitorGate(Node& node) : node_(node) {}

  /// The bot that the path names. Null if there is none, or it takes no visitors.
  [[nodiscard]] BotService* find_bot(const server::IncomingRequest& request) const;
  /// That bot, for a visitor who is not known yet. Throws unless it takes visitors from the request's origin.
  [[nodiscard]] Door enter(const server::IncomingRequest& request) const;
  /// The holder of the request's token. Throws a 401, or a 429 if they are past their rate.
  Caller admit(const Door& bot, const server::IncomingRequest& request);

 private:
  /// A page asks for news every few seconds, and a person may have several open.
  static constexpr std::size_t reads_per_minute = 300;

  Node& node_;
  RateLimit reads_{reads_per_minute};
  /// By `messages_per_minute`, which a reload may change.
  std::map<std::size_t, RateLimit> writes_;
};

/// Throws a 413 for a body that no message within the bot's limit needs.
void check_visitors_body(const Door& bot, std::uint64_t bytes);
HttpError too_long_for_visitor(const Door& bot);
/// What a visitor is told in place of any failure that was not put in words for them.
HttpError failure_for_visitor();

}  // namespace confab::serve
