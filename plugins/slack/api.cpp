#include "api.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "common/cut_secrets.hpp"

namespace confab::slack {
namespace {

constexpr std::size_t max_answer_bytes = std::size_t{32} << 20U;
constexpr const char* open_socket = "apps.connections.open";
constexpr const char* scopes_header = "x-oauth-scopes";

/// Only some methods take JSON, and all take this.
std::string form_of(const Json& arguments) {
  std::string form;
  for (const auto& [name, value] : arguments.items()) {
    const std::string text = value.is_string() ? value.get<std::string>() : dump_json(value);
    form +=
        fmt::format("{}{}={}", form.empty() ? "" : "&", name, boost::urls::encode(text, boost::urls::unreserved_chars));
  }
  return form;
}

Duration delay_of(const ApiResponse& response) { return response.retry_after.value_or(std::chrono::seconds(1)); }

Error failure_of(const ApiResponse& response, const std::string& method) {
  constexpr std::array token_faults{"not_authed",    "invalid_auth",           "account_inactive", "token_revoked",
                                    "token_expired", "not_allowed_token_type", "team_disabled"};
  constexpr std::array passing_faults{"internal_error", "fatal_error",   "service_unavailable",   "request_timeout",
                                      "ratelimited",    "rate_limited",  "team_added_to_org",     "org_login_required",
                                      "accesslimited",  "update_failed", "message_limit_exceeded"};
  const Json body = response.json();
  const std::string fault(whole_words(text_field(body, {"error"}), 100));
  const std::string words = fmt::format("{} got {}", method, fault.empty() ? std::to_string(response.status) : fault);
  const bool is_for_socket = method == open_socket;
  if (std::ranges::count(token_faults, fault) > 0 || (is_for_socket && fault == "missing_scope")) {
    return {Errc::unauthorized,
            words + (is_for_socket ? "; check `app_token`, an app-level token with the scope connections:write"
                                   : "; check `token`, which the app's settings show under OAuth & Permissions")};
  }
  if (fault == "missing_scope") {
    return {Errc::invalid_config, fmt::format("{}; give the app the scope {}, and install it again", words,
                                              whole_words(text_field(body, {"needed"}), 200))};
  }
  if (response.status == 429) {
    Error error(Errc::rate_limited, words);
    error.set_retry_after(delay_of(response));
    return error;
  }
  // Only Slack's own word on this very request is final, and not that of a proxy before it.
  if (fault.empty() && response.status < 500) return {Errc::unavailable, words + ", which is not Slack's; check `url`"};
  if (response.status != 200 || std::ranges::count(passing_faults, fault) > 0) return {Errc::unavailable, words};
  return {Errc::request_refused, fault == "not_in_channel" ? words + "; invite the bot to that channel" : words};
}

Json result_of(const ApiResponse& response, const std::string& method) {
  Json body = response.json();
  if (field(body, {"ok"}) != true) throw failure_of(response, method);
  return body;
}

}  // namespace

Api::Api(Environment& environment, const Options& options)
    : environment_(environment),
      hosts_{base_url(options.text("url")), {"slack.com", "slack-gov.com"}},
      token_(options.secret("token")),
      app_token_(options.secret("app_token")),
      limits_(environment.clock()) {}

Task<ApiResponse> Api::request(std::string method, Json arguments, Duration may_wait) {
  constexpr int max_tries = 3;
  const bool is_post = method == "chat.postMessage";
  const std::string limit = is_post ? method + text_field(arguments, {"channel"}) : method;
  const HttpRequest request{
      .method = "POST",
      .url = fmt::format("{}/{}", hosts_.url, method),
      .headers = {{"Authorization", "Bearer " + (method == open_socket ? app_token_ : token_).reveal()},
                  {"Content-Type", "application/x-www-form-urlencoded"}},
      .body = form_of(arguments),
      .idle_timeout = std::chrono::seconds(30),
      .is_repeatable = !is_post && method != "files.completeUploadExternal"};
  const std::vector<std::string> wanted{scopes_header};
  const Time deadline = environment_.clock().now() + may_wait;
  for (int tries = 1;; ++tries) {
    co_await limits_.wait(limit, deadline);
    ApiResponse response = co_await call_api(environment_.network(), request, nullptr, max_answer_bytes, wanted);
    if (response.status == 429) limits_.pause(limit, delay_of(response));
    if (response.status != 429 || tries == max_tries) co_return response;
  }
}

Task<Json> Api::call(std::string method, Json arguments, Duration may_wait) {
  co_return result_of(co_await request(method, std::move(arguments), may_wait), method);
}

Task<Json> Api::look_up(std::string method, Json arguments, Duration may_wait) {
  try {
    co_return co_await call(std::move(method), std::move(arguments), may_wait);
  } catch (const Error& error) {
    if (error.code() != Errc::request_refused && error.code() != Errc::invalid_config) throw;
    if (error.code() == Errc::invalid_config)
      environment_.log(LogLevel::warning, fmt::format("slack: {}", error.what()));
  }
  co_return nullptr;
}

Task<std::vector<Json>> Api::list_all(std::string method, Json arguments, const char* list, Duration may_wait) {
  std::vector<Json> entries;
  arguments["limit"] = 200;
  for (;;) {
    const Json page = co_await look_up(method, arguments, may_wait);
    for (const Json& entry : field(page, {list})) entries.push_back(entry);
    const std::string cursor = text_field(page, {"response_metadata", "next_cursor"});
    if (cursor.empty() || cursor == text_field(arguments, {"cursor"})) co_return entries;
    arguments["cursor"] = cursor;
  }
}

Task<Identity> Api::identity() {
  if (!me_.id.empty()) co_return me_;
  const ApiResponse response = co_await request("auth.test", Json::object(), usual_wait);
  const Json me = result_of(response, "auth.test");
  // With a person's token, their chats with other people would pass for direct chats with the bot.
  if (text_field(me, {"bot_id"}).empty())
    throw Error(Errc::invalid_config, "`token` is a person's; give the Bot User OAuth Token, which begins with xoxb-");
  me_ = {text_field(me, {"user_id"}), text_field(me, {"user"}), text_field(me, {"team"}),
         response.header(scopes_header)};
  co_return me_;
}

Task<std::string> Api::socket_url() { co_return text_field(co_await call(open_socket, Json::object()), {"url"}); }

Task<std::string> Api::direct_room(std::string person) {
  const Json arguments{{"users", std::move(person)}};
  co_return text_field(co_await call("conversations.open", arguments), {"channel", "id"});
}

Task<std::string> Api::download(std::string file, std::size_t max_bytes) {
  const Json arguments{{"file", std::move(file)}};
  const Json found = co_await call("files.info", arguments);
  std::string url = text_field(found, {"file", "url_private_download"});
  if (url.empty()) url = text_field(found, {"file", "url_private"});
  if (url.empty()) throw Error(Errc::not_found, "Slack does not give it to the bot");
  const Headers credentials{{"Authorization", "Bearer " + token_.reveal()}};
  ApiResponse response = co_await download_from(environment_.network(), hosts_, std::move(url), credentials, max_bytes);
  if (response.status == 403 || response.status == 404) throw Error(Errc::not_found, "Slack no longer has it");
  if (response.status != 200) throw Error(Errc::unavailable, fmt::format("Slack answered {}", response.status));
  co_return std::move(response.body);
}

Task<std::string> Api::upload(const Attachment& file) {
  const Json arguments{{"filename", file.name.empty() ? "file" : file.name}, {"length", file.bytes->size()}};
  const Json place = co_await call("files.getUploadURLExternal", arguments);
  HttpRequest post{.method = "POST",
                   .url = text_field(place, {"upload_url"}),
                   .headers = {{"Content-Type", "application/octet-stream"}},
                   .body = *file.bytes,
                   .idle_timeout = upload_patience};
  if (!hosts_.has(post.url)) throw Error(Errc::request_refused, "the address for its upload is not Slack's own");
  const ApiResponse response = co_await call_api(environment_.network(), std::move(post), nullptr, max_answer_bytes);
  if (response.status == 413) throw Error(Errc::request_refused, "it is larger than Slack takes");
  if (response.status != 200) throw Error(Errc::unavailable, fmt::format("its upload got {}", response.status));
  co_return text_field(place, {"file_id"});
}

}  // namespace confab::slack
