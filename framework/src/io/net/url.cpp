#include "io/net/url.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/asio/ip/network_v4.hpp>
#include <boost/url/parse.hpp>
#include <charconv>
#include <confab/environment.hpp>
#include <confab/error.hpp>

#include "base/strings.hpp"

namespace confab {
namespace {

std::string bracketed(const std::string& host) { return host.find(':') == std::string::npos ? host : '[' + host + ']'; }

bool is_port(std::string_view digits) {
  std::uint16_t port = 0;
  return std::from_chars(digits.data(), digits.data() + digits.size(), port).ec == std::errc() && port != 0;
}

/// Whether what follows the authority is no path.
bool has_stray_text(const boost::urls::url_view& url) { return !url.encoded_path().empty() && !url.is_path_absolute(); }

std::string variable_in_either_case(Environment& environment, const std::string& name) {
  const std::string lower = environment.variable(boost::to_lower_copy(name)).value_or("");
  return std::string(trimmed(lower.empty() ? environment.variable(name).value_or("") : lower));
}

bool is_in_network(const std::string& host, const std::string& cidr) {
  boost::system::error_code bad_network;
  boost::system::error_code bad_address;
  const auto network = boost::asio::ip::make_network_v4(cidr, bad_network);
  const auto address = boost::asio::ip::make_address_v4(host, bad_address);
  return !bad_network && !bad_address &&
         boost::asio::ip::network_v4(address, network.prefix_length()).network() == network.network();
}

/// An entry is `*`, a domain with or without a leading `.` or `*.`, an address or an IPv4 network, maybe with a port.
bool is_exempt(const Url& url, std::string entry) {
  if (entry == "*") return true;
  if (entry.find('/') != std::string::npos) return is_in_network(url.host, entry);
  entry.erase(0, entry.find_first_not_of("*."));
  if (entry.empty()) return false;
  for (const std::string& name : {url.host, bracketed(url.host), url.authority()}) {
    if (name == entry || name.ends_with('.' + entry)) return true;
  }
  return false;
}

}  // namespace

Url Url::parse(std::string_view text) {
  auto parsed = boost::urls::parse_uri(text);
  // Boost 1.81 ends the host of `//127.0.0.1.example.com` after the address. An escape makes it read a name.
  std::string escaped(text);
  if (parsed && parsed->host_type() == boost::urls::host_type::ipv4 && has_stray_text(*parsed)) {
    escaped.insert(static_cast<std::size_t>(parsed->encoded_host().data() - text.data()), "%3");
    parsed = boost::urls::parse_uri(escaped);
  }
  const std::string scheme = parsed ? boost::to_lower_copy(std::string(parsed->scheme())) : "";
  Url url{.secure = scheme == "https" || scheme == "wss"};
  if (!(url.secure || scheme == "http" || scheme == "ws") || parsed->encoded_host().empty() ||
      has_stray_text(*parsed) || (parsed->has_port() && !is_port(parsed->port()))) {
    throw Error(Errc::invalid_input, "the URL is not valid; write one like https://example.com/v1");
  }
  url.host = boost::to_lower_copy(parsed->host_address());
  url.port = parsed->has_port() ? parsed->port_number() : (url.secure ? 443 : 80);
  url.path = parsed->encoded_path().empty() ? "/" : std::string(parsed->encoded_path());
  url.query = std::string(parsed->encoded_query());
  if (parsed->has_userinfo()) url.credentials = parsed->user() + ':' + parsed->password();
  return url;
}

std::string Url::authority() const { return fmt::format("{}:{}", bracketed(host), port); }

std::string Url::host_header() const { return port == (secure ? 443 : 80) ? bracketed(host) : authority(); }

std::string with_path(std::string_view base, std::string_view path) {
  base = base.substr(0, base.find('#'));
  std::string_view front = base.substr(0, base.find('?'));
  const std::string_view query = base.substr(front.size());
  while (front.ends_with('/')) front.remove_suffix(1);
  // A host may have the name too, as in `http://embeddings`.
  const bool has_it = front.ends_with(path) && front.size() - path.size() > front.find("//") + 1;
  return fmt::format("{}{}{}", front, has_it ? "" : path, query);
}

std::optional<Url> proxy_for(const Url& url, Environment& environment) {
  if (!url.secure) return std::nullopt;
  const std::string setting = variable_in_either_case(environment, "HTTPS_PROXY");
  if (setting.empty()) return std::nullopt;

  const std::string exempt = boost::to_lower_copy(variable_in_either_case(environment, "NO_PROXY"));
  for (std::size_t at = 0; at < exempt.size();) {
    const std::size_t end = std::min(exempt.find_first_of(", ", at), exempt.size());
    if (is_exempt(url, exempt.substr(at, end - at))) return std::nullopt;
    at = end + 1;
  }

  try {
    Url proxy = Url::parse(setting.find("://") == std::string::npos ? "http://" + setting : setting);
    if (!proxy.credentials.empty()) {
      environment.hide(proxy.credentials.substr(proxy.credentials.find(':') + 1));
      environment.hide(base64(proxy.credentials));
    }
    if (!proxy.secure) return proxy;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): reported below, under the variable's name
  }
  throw Error(Errc::invalid_config, "HTTPS_PROXY is not an http:// URL; set it like http://proxy.example:3128");
}

}  // namespace confab
