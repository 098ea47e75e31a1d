#include "homeserver.hpp"

#include <fmt/format.h>

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <confab/error.hpp>
#include <cstdint>

#include "common/chat_words.hpp"
#include "common/cut_secrets.hpp"
#include "common/own_hosts.hpp"

namespace confab::matrix {
namespace {

Error failure_of(const ApiResponse& response) {
  const Json body = response.json();
  const std::string code = text_field(body, {"errcode"});
  const std::string words = fmt::format("the homeserver answered {} {} {}", response.status, whole_words(code, 100),
                                        whole_words(text_field(body, {"error"}), 300));
  if (response.status == 401) return {Errc::unauthorized, words + "; check `token`, or log in again for a new one"};
  // Only the homeserver's own word on this very request is final, and not that of a proxy before it.
  const bool is_bad_request =
      !code.empty() && code != "M_UNRECOGNIZED" && (response.status == 400 || response.status == 413);
  if (is_bad_request || code == "M_FORBIDDEN" || code == "M_NOT_FOUND") return {Errc::request_refused, words};
  Error error(response.status == 429 ? Errc::rate_limited : Errc::unavailable,
              response.status == 404 ? words + "; check `url`" : words);
  const Json& delay = field(body, {"retry_after_ms"});
  error.set_retry_after(delay.is_number_integer() ? Duration(delay.get<int>()) : response.retry_after);
  return error;
}

}  // namespace

std::string escaped(std::string_view text) { return boost::urls::encode(text, boost::urls::unreserved_chars); }

Task<ApiResponse> Homeserver::exchange(HttpRequest request, Json body, std::size_t max_bytes) {
  request.headers.emplace_back("Authorization", "Bearer " + token_.reveal());
  return call_api(environment_.network(), std::move(request), std::move(body), max_bytes);
}

Task<Json> Homeserver::call(std::string method, std::string path, Json body, Duration patience) {
  constexpr std::size_t max_answer_bytes = std::size_t{256} << 20U;
  HttpRequest request{
      .method = std::move(method), .url = fmt::format("{}/_matrix/client/v3{}", url_, path), .idle_timeout = patience};
  const ApiResponse response = co_await exchange(std::move(request), std::move(body), max_answer_bytes);
  if (response.status != 200) throw failure_of(response);
  Json answer = response.json();
  if (!answer.is_structured()) throw Error(Errc::bad_response, "the answer is not a homeserver's; check `url`");
  co_return answer;
}

Task<std::string> Homeserver::download(std::string uri, std::size_t max_bytes) {
  constexpr std::string_view scheme = "mxc://";
  const std::size_t slash = uri.find('/', scheme.size());
  if (!uri.starts_with(scheme) || slash == std::string::npos || uri[scheme.size()] == '.' ||
      !is_plain_name(uri.substr(slash + 1), 255))
    throw Error(Errc::invalid_input, "its address is not an mxc:// URI");
  const std::string address = fmt::format("{}/_matrix/client/v1/media/download/{}{}", url_,
                                          escaped(uri.substr(scheme.size(), slash - scheme.size())), uri.substr(slash));
  const OwnHosts home{url_};
  const Headers credentials{{"Authorization", "Bearer " + token_.reveal()}};
  ApiResponse response = co_await download_from(environment_.network(), home, address, credentials, max_bytes);
  if (response.status != 200) throw failure_of(response);
  co_return std::move(response.body);
}

Task<std::string> Homeserver::upload(Attachment file) {
  constexpr std::size_t max_answer_bytes = std::size_t{1} << 20U;
  const Error too_large(Errc::request_refused, "it is larger than the homeserver takes");
  // Synapse hangs up on too large an upload, which would look like an outage.
  HttpRequest question{.url = url_ + "/_matrix/client/v1/media/config", .idle_timeout = std::chrono::seconds(30)};
  const ApiResponse config = co_await exchange(std::move(question), nullptr, max_answer_bytes);
  const std::uint64_t most = stated_size(field(config.json(), {"m.upload.size"}));
  if (most > 0 && file.bytes->size() > most) throw Error(too_large);

  HttpRequest request{.method = "POST",
                      .url = fmt::format("{}/_matrix/media/v3/upload?filename={}", url_, escaped(file.name)),
                      .headers = {{"Content-Type", file.media_type}},
                      .body = *file.bytes,
                      .idle_timeout = upload_patience};
  const ApiResponse response = co_await exchange(std::move(request), nullptr, max_answer_bytes);
  if (response.status == 413) throw Error(too_large);
  if (response.status != 200) throw failure_of(response);
  std::string uri = text_field(response.json(), {"content_uri"});
  if (uri.empty()) throw Error(Errc::bad_response, "the answer is not a homeserver's; check `url`");
  co_return uri;
}

Task<std::string> Homeserver::user_id() {
  if (user_id_.empty()) user_id_ = text_field(co_await call("GET", "/account/whoami"), {"user_id"});
  if (user_id_.empty()) throw Error(Errc::bad_response, "the answer is not a homeserver's; check `url`");
  co_return user_id_;
}

Task<Json> Homeserver::look_up(std::string path) {
  try {
    co_return co_await call("GET", std::move(path));
  } catch (const Error& error) {
    if (error.code() != Errc::request_refused) throw;
  }
  co_return nullptr;
}

Task<Room> Homeserver::room(std::string id) {
  std::string me = co_await user_id();
  const Json state = co_await look_up(fmt::format("/rooms/{}/state", escaped(id)));
  co_return Room::from_state(std::move(id), std::move(me), state);
}

Task<Json> Homeserver::event(std::string room, std::string id) {
  if (!id.starts_with('$') || id.size() > 255) co_return nullptr;
  co_return co_await look_up(fmt::format("/rooms/{}/event/{}", escaped(room), escaped(id)));
}

}  // namespace confab::matrix
