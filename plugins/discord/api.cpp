#include "api.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <confab/multipart.hpp>
#include <vector>

#include "common/cut_secrets.hpp"

namespace confab::discord {
namespace {

constexpr const char* global_limit = "global";
constexpr const char* bucket_header = "x-ratelimit-bucket";
constexpr const char* remaining_header = "x-ratelimit-remaining";
constexpr const char* reset_header = "x-ratelimit-reset-after";

/// A second for what is no number.
Duration from_seconds(const Json& seconds) {
  const double bounded = seconds.is_number() ? std::clamp(seconds.get<double>(), 0.0, 86'400.0) : 1;
  return std::chrono::ceil<Duration>(std::chrono::duration<double>(bounded));
}

Duration delay_of(const ApiResponse& response) {
  const Json seconds = field(response.json(), {"retry_after"});
  return seconds.is_null() && response.retry_after ? *response.retry_after : from_seconds(seconds);
}

Error failure_of(const ApiResponse& response) {
  constexpr int missing_access = 50001;
  constexpr int missing_permissions = 50013;
  const int code = code_of(response);
  std::string words = fmt::format("Discord answered {} {}", response.status,
                                  whole_words(text_field(response.json(), {"message"}), 300));
  if (response.status == 401)
    return {Errc::unauthorized, words + "; check `token`. The Developer Portal makes a new one under Bot, Reset Token"};
  if (response.status == 413) return {Errc::request_refused, "it is larger than Discord takes from a bot"};
  if (code == missing_access || code == missing_permissions)
    words += "; let the bot view that channel, send messages and files there, and read its history";
  // Only Discord's own word on this very request is final, and not that of a proxy before it.
  if (code != 0 && (response.status == 400 || response.status == 403 || response.status == 404))
    return {Errc::request_refused, words};
  Error error(response.status == 429 ? Errc::rate_limited : Errc::unavailable,
              response.status == 404 ? words + "; check `url`" : words);
  if (response.status == 429) error.set_retry_after(delay_of(response));
  return error;
}

}  // namespace

int code_of(const ApiResponse& response) {
  if (response.status < 400) return 0;
  const Json code = field(response.json(), {"code"});
  return code.is_number_integer() ? code.get<int>() : 0;
}

Json result_of(const ApiResponse& response) {
  if (response.status == 204) return nullptr;
  if (response.status != 200 && response.status != 201) throw failure_of(response);
  Json result = response.json();
  if (!result.is_structured()) throw Error(Errc::bad_response, "the answer is not Discord's; check `url`");
  return result;
}

Api::Route::Route(const std::string& method, std::string_view path) : kind(method) {
  std::vector<std::string> parts;
  boost::split(parts, path.substr(0, path.find('?')), boost::is_any_of("/"));
  parts.resize(std::max<std::size_t>(parts.size(), 4));
  resource = parts[2];
  // An interaction's path goes on with its token.
  kind += fmt::format(" {} {} {}", parts[1], parts[1] == "interactions" ? "" : parts[3], parts.size());
}

Api::Api(Environment& environment, const Options& options)
    : environment_(environment),
      hosts_{base_url(options.text("url")), {"discord.com", "discord.gg", "discordapp.com", "discordapp.net"}},
      token_(options.secret("token")),
      limits_(environment.clock()) {}

Task<ApiResponse> Api::request(std::string method, std::string path, Json body, Duration may_wait,
                               const Attachment* file) {
  constexpr std::size_t max_answer_bytes = std::size_t{32} << 20U;
  constexpr int max_tries = 3;
  const Route route(method, path);
  HttpRequest request{
      .method = std::move(method),
      .url = hosts_.url + path,
      .headers = {{"Authorization", "Bot " + token_.reveal()}, {"User-Agent", "DiscordBot (confab, 1)"}},
      .idle_timeout = std::chrono::seconds(30)};
  if (file != nullptr) {
    make_form_post(environment_, request, {{"payload_json", dump_json(std::exchange(body, nullptr))}}, "files[0]",
                   *file);
    request.idle_timeout = upload_patience;
  }
  const std::vector<std::string> wanted{bucket_header, remaining_header, reset_header};
  const Time deadline = environment_.clock().now() + may_wait;
  for (int tries = 1;; ++tries) {
    co_await limits_.wait(limit_of(route), deadline);
    co_await limits_.wait(global_limit, deadline);
    ApiResponse response = co_await call_api(environment_.network(), request, body, max_answer_bytes, wanted);
    note_limits(route, response);
    if (response.status != 429 || tries == max_tries) co_return response;
  }
}

std::string Api::limit_of(const Route& route) const {
  const auto bucket = buckets_.find(route.kind);
  return fmt::format("{} {}", bucket == buckets_.end() ? route.kind : bucket->second, route.resource);
}

void Api::note_limits(const Route& route, const ApiResponse& response) {
  if (!response.header(bucket_header).empty()) buckets_[route.kind] = response.header(bucket_header);
  if (response.header(remaining_header) == "0")
    limits_.pause(limit_of(route), from_seconds(lenient_json(response.header(reset_header))));
  if (response.status == 429)
    limits_.pause(field(response.json(), {"global"}) == false ? limit_of(route) : global_limit, delay_of(response));
}

Task<Json> Api::call(std::string method, std::string path, Json body) {
  co_return result_of(co_await request(std::move(method), std::move(path), std::move(body)));
}

Task<Json> Api::look_up(std::string path) {
  try {
    co_return co_await call("GET", std::move(path));
  } catch (const Error& error) {
    if (error.code() != Errc::request_refused) throw;
  }
  co_return nullptr;
}

Task<std::string> Api::direct_room(std::string person) {
  const Json wanted{{"recipient_id", std::move(person)}};
  co_return text_field(co_await call("POST", "/users/@me/channels", wanted), {"id"});
}

/// Its address is signed, and needs no token.
Task<std::string> Api::download(std::string url, std::size_t max_bytes) {
  ApiResponse response = co_await download_from(environment_.network(), hosts_, std::move(url), {}, max_bytes);
  if (response.status == 403 || response.status == 404) throw Error(Errc::not_found, "Discord no longer has it");
  if (response.status != 200) throw Error(Errc::unavailable, fmt::format("Discord answered {}", response.status));
  co_return std::move(response.body);
}

Task<Identity> Api::identity() {
  constexpr std::uint64_t message_content_flags = 1U << 18U | 1U << 19U;
  if (!me_.id.empty()) co_return me_;
  const Json user = co_await call("GET", "/users/@me");
  const Json application = co_await call("GET", "/applications/@me");
  const Json& flags = field(application, {"flags"});
  if (flags.is_number_unsigned() && (flags.get<std::uint64_t>() & message_content_flags) == 0)
    throw Error(Errc::invalid_config, intent_advice);
  me_ = {text_field(user, {"id"}), name_of(user), text_field(application, {"id"})};
  if (me_.id.empty()) throw Error(Errc::bad_response, "the answer is not Discord's; check `url`");
  co_return me_;
}

}  // namespace confab::discord
