#pragma once

#include <confab/options.hpp>
#include <map>
#include <string>
#include <string_view>

#include "common/json_api.hpp"

namespace confab::matrix {

/// For a path's segment or a query's value.
std::string escaped(std::string_view text);

/// Who has joined a room or is invited to it, with their display names.
using Members = std::map<std::string, std::string>;

/// The client-server API, as one device of one user. A call that can never succeed throws `request_refused`.
class Homeserver {
 public:
  Homeserver(Environment& environment, const Options& options)
      : environment_(environment), url_(base_url(options.text("url"))), token_(options.secret("token")) {}

  /// `path` follows `/_matrix/client/v3`.
  Task<Json> call(std::string method, std::string path, Json body = nullptr,
                  Duration patience = std::chrono::seconds(30));
  /// `uri` begins with `mxc://`.
  Task<std::string> download(std::string uri, std::size_t max_bytes);
  /// The bot's own id, which is asked for once.
  Task<std::string> user_id();
  /// Nobody, if the bot is not in the room.
  Task<Members> members(std::string room);

 private:
  Task<ApiResponse> exchange(HttpRequest request, Json body, std::size_t max_bytes);

  Environment& environment_;
  std::string url_;
  Secret token_;
  std::string user_id_;
};

}  // namespace confab::matrix
