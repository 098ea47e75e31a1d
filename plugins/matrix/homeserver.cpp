#include "homeserver.hpp"

#include <fmt/format.h>

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <confab/error.hpp>

namespace confab::matrix {
namespace {

Error failure_of(const ApiResponse& response) {
  const Json body = response.json();
  const std::string code = text_field(body, {"errcode"});
  const std::string words = fmt::format("the homeserver answered {} {} {}", response.status, shorten(code, 100),
                                        shorten(text_field(body, {"error"}), 300));
  if (response.status == 401) return {Errc::unauthorized, words + "; check `token`"};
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
  ApiResponse response = co_await call_api(environment_.network(), std::move(request), std::move(body), max_bytes);
  if (response.status != 200) throw failure_of(response);
  co_return response;
}

Task<Json> Homeserver::call(std::string method, std::string path, Json body, Duration patience) {
  constexpr std::size_t max_answer_bytes = std::size_t{256} << 20U;
  HttpRequest request{
      .method = std::move(method), .url = fmt::format("{}/_matrix/client/v3{}", url_, path), .idle_timeout = patience};
  Json answer = (co_await exchange(std::move(request), std::move(body), max_answer_bytes)).json();
  if (!answer.is_object()) throw Error(Errc::bad_response, "the answer is not a homeserver's; check `url`");
  co_return answer;
}

Task<std::string> Homeserver::download(std::string uri, std::size_t max_bytes) {
  constexpr std::string_view scheme = "mxc://";
  const std::size_t slash = uri.find('/', scheme.size());
  if (!uri.starts_with(scheme) || slash == std::string::npos || uri[scheme.size()] == '.' ||
      !is_plain_name(uri.substr(slash + 1), 255))
    throw Error(Errc::invalid_input, "its address is not an mxc:// URI");
  HttpRequest request{.url = fmt::format("{}/_matrix/client/v1/media/download/{}{}", url_,
                                         escaped(uri.substr(scheme.size(), slash - scheme.size())), uri.substr(slash)),
                      .idle_timeout = std::chrono::seconds(30)};
  co_return (co_await exchange(std::move(request), nullptr, max_bytes)).body;
}

Task<std::string> Homeserver::user_id() {
  if (user_id_.empty()) user_id_ = text_field(co_await call("GET", "/account/whoami"), {"user_id"});
  co_return user_id_;
}

Task<Members> Homeserver::members(std::string room) {
  Json events;
  try {
    events = co_await call("GET", fmt::format("/rooms/{}/members?not_membership=leave", escaped(room)));
  } catch (const Error& error) {
    if (error.code() != Errc::request_refused) throw;
  }
  Members members;
  for (const Json& event : field(events, {"chunk"})) {
    const std::string membership = text_field(event, {"content", "membership"});
    if (membership == "join" || membership == "invite")
      members[text_field(event, {"state_key"})] = text_field(event, {"content", "displayname"});
  }
  if (!members.contains(co_await user_id())) members.clear();
  co_return members;
}

}  // namespace confab::matrix
