#pragma once

#include <confab/channel.hpp>
#include <map>
#include <string>

#include "common/own_hosts.hpp"
#include "common/rate_limits.hpp"
#include "messages.hpp"

namespace confab::discord {

/// How long a call may wait for a rate limit, before it throws `rate_limited`.
constexpr Duration usual_wait = std::chrono::seconds(10);

constexpr const char* intent_advice =
    "the bot may not read messages; in Discord's Developer Portal, under Bot, turn on Message Content Intent";

/// Discord's number for what went wrong, or 0.
int code_of(const ApiResponse& response);
/// Null for an answer without a body. Throws what a failure means.
Json result_of(const ApiResponse& response);

/// Discord's HTTP API, within its rate limits.
class Api {
 public:
  Api(Environment& environment, const Options& options);

  /// With a `file`, the body goes beside it in a form.
  Task<ApiResponse> request(std::string method, std::string path, Json body = nullptr, Duration may_wait = usual_wait,
                            const Attachment* file = nullptr);
  Task<Json> call(std::string method, std::string path, Json body = nullptr);
  /// Null for what has gone, or is hidden from the bot.
  Task<Json> look_up(std::string path);
  /// The id of the channel that the bot shares with `person` alone.
  Task<std::string> direct_room(std::string person);
  Task<std::string> download(std::string url, std::size_t max_bytes);

  /// Throws `invalid_config` while the bot may not read messages.
  Task<Identity> identity();
  [[nodiscard]] const OwnHosts& hosts() const { return hosts_; }
  [[nodiscard]] const Secret& token() const { return token_; }

 private:
  /// Calls that share a `kind`, and are about the same `resource`, share a limit.
  struct Route {
    Route(const std::string& method, std::string_view path);

    std::string kind;
    std::string resource;
  };

  [[nodiscard]] std::string limit_of(const Route& route) const;
  void note_limits(const Route& route, const ApiResponse& response);

  Environment& environment_;
  OwnHosts hosts_;
  Secret token_;
  RateLimits limits_;
  /// By kind of route; Discord may put several in one bucket.
  std::map<std::string, std::string> buckets_;
  Identity me_;
};

}  // namespace confab::discord
