#pragma once

#include <confab/channel.hpp>
#include <string>
#include <vector>

#include "common/own_hosts.hpp"
#include "common/rate_limits.hpp"

namespace confab::slack {

/// How long a call may wait for a rate limit, before it throws `rate_limited`.
constexpr Duration usual_wait = std::chrono::seconds(2);

struct Identity {
  /// The id of the bot's user.
  std::string id;
  std::string name;
  std::string team;
  /// With commas between them; empty if Slack did not say.
  std::string scopes;
};

/// Slack's Web API, within its rate limits.
class Api {
 public:
  Api(Environment& environment, const Options& options);

  Task<Json> call(std::string method, Json arguments, Duration may_wait = usual_wait);
  /// Null for what has gone, or is hidden from the bot.
  Task<Json> look_up(std::string method, Json arguments, Duration may_wait = usual_wait);
  /// The entries under `list` of all pages, or as `look_up` none.
  Task<std::vector<Json>> list_all(std::string method, Json arguments, const char* list,
                                   Duration may_wait = usual_wait);

  Task<Identity> identity();
  /// For one connection in Socket Mode.
  Task<std::string> socket_url();
  /// The id of the conversation that the bot shares with `person` alone.
  Task<std::string> direct_room(std::string person);
  Task<std::string> download(std::string file, std::size_t max_bytes);
  /// Returns the id of the file, which is not shared yet.
  Task<std::string> upload(const Attachment& file);

  [[nodiscard]] const OwnHosts& hosts() const { return hosts_; }

 private:
  Task<ApiResponse> request(std::string method, Json arguments, Duration may_wait);

  Environment& environment_;
  OwnHosts hosts_;
  Secret token_;
  Secret app_token_;
  RateLimits limits_;
  Identity me_;
};

}  // namespace confab::slack
