#include "common/own_hosts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/url/parse.hpp>
#include <boost/url/url.hpp>
#include <confab/error.hpp>

namespace confab {
namespace {

constexpr int max_redirects = 5;

bool has_tls(const boost::urls::url_view& address) {
  return address.scheme_id() == boost::urls::scheme::https || address.scheme_id() == boost::urls::scheme::wss;
}

bool is_redirect(const ApiResponse& response) {
  return response.status >= 300 && response.status < 400 && !response.location.empty();
}

/// No error shows the address, which is often signed.
boost::urls::url redirect_target(const boost::urls::url& from, const std::string& location) {
  const auto reference = boost::urls::parse_uri_reference(location);
  boost::urls::url target;
  // Resolving also normalizes, which would break a signature.
  if (reference && reference->has_scheme()) {
    target = *reference;
  } else if (!reference || !boost::urls::resolve(from, *reference, target)) {
    throw Error(Errc::request_refused, "its download was redirected to something that is no address");
  }
  if (target.scheme_id() != boost::urls::scheme::https && target.scheme_id() != from.scheme_id())
    throw Error(Errc::request_refused, "its download was redirected to an address that is not https");
  return target;
}

}  // namespace

bool OwnHosts::has(std::string_view address) const {
  const auto asked = boost::urls::parse_uri(address);
  const auto base = boost::urls::parse_uri(url);
  if (!asked || !base) return false;
  if (asked->encoded_host_and_port() == base->encoded_host_and_port()) return has_tls(*asked) || !has_tls(*base);
  const std::string host = '.' + asked->host();
  const auto is_within = [&host](const std::string& domain) { return host.ends_with('.' + domain); };
  return has_tls(*asked) && std::ranges::any_of(domains, is_within);
}

Task<ApiResponse> download_from(Network& network, const OwnHosts& home, std::string url, Headers credentials,
                                std::size_t max_bytes) {
  if (!home.has(url)) throw Error(Errc::request_refused, "it is kept on another service; attach a copy of it");
  boost::urls::url address(url);
  bool is_home = true;
  for (int redirects = 0; redirects <= max_redirects; ++redirects) {
    HttpRequest request{.url = std::string(address.buffer()), .idle_timeout = std::chrono::seconds(30)};
    if (is_home) request.headers = credentials;
    ApiResponse response = co_await call_api(network, std::move(request), nullptr, max_bytes);
    if (!is_redirect(response)) {
      if (is_home || response.status == 200) co_return response;
      throw Error(response.status >= 500 || response.status == 429 ? Errc::unavailable : Errc::request_refused,
                  fmt::format("the host that its download was redirected to answered {}", response.status));
    }
    address = redirect_target(address, response.location);
    is_home = is_home && home.has(std::string(address.buffer()));
  }
  throw Error(Errc::request_refused, fmt::format("its download was redirected more than {} times", max_redirects));
}

}  // namespace confab
