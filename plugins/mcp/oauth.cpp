#include "oauth.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <confab/async.hpp>
#include <iterator>
#include <sstream>

#include "common/cut_secrets.hpp"

namespace confab::mcp {
namespace {

constexpr std::size_t max_scopes = 100;
constexpr std::size_t max_endpoint_bytes = std::size_t{1} << 20U;
constexpr Duration endpoint_patience = std::chrono::seconds(20);

}  // namespace

std::optional<Challenge> Challenge::in(const HttpResponse& response) {
  // A word alone is a scheme, and the parameters after it are that scheme's.
  static const RE2 item(R"re(([^\s,="]+)(?:\s*(=)\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?)re");
  static const RE2 escape(R"(\\(.))");
  const std::string header = valid_utf8(std::string(response.header("www-authenticate").value_or("")));
  re2::StringPiece rest(header);
  std::optional<Challenge> challenge;
  for (std::string name, equals, quoted, bare; RE2::FindAndConsume(&rest, item, &name, &equals, &quoted, &bare);) {
    if (equals.empty() && challenge) break;
    if (equals.empty() && boost::iequals(name, "bearer")) challenge.emplace();
    if (!challenge) continue;
    RE2::GlobalReplace(&quoted, escape, R"(\1)");
    const std::string value = quoted + bare;
    if (boost::iequals(name, "error")) challenge->error = value;
    if (boost::iequals(name, "resource_metadata")) challenge->resource_metadata = value;
    if (std::istringstream words(value); boost::iequals(name, "scope"))
      add_scopes(challenge->scopes, {std::istream_iterator<std::string>(words), std::istream_iterator<std::string>()});
  }
  return challenge;
}

void add_scopes(Scopes& scopes, const Scopes& more) {
  for (const std::string& scope : more) {
    if (scopes.size() < max_scopes && std::ranges::count(scopes, scope) == 0) scopes.push_back(scope);
  }
}

std::vector<std::string> texts_in(const Json& array) {
  std::vector<std::string> texts;
  for (const Json& item : array) {
    if (array.is_array() && item.is_string()) texts.push_back(item.get<std::string>());
  }
  return texts;
}

bool is_on_loopback(std::string_view url) {
  const auto parsed = boost::urls::parse_uri(url);
  // A path that is not absolute is the rest of a host such as 127.0.0.1.example.com, which Boost 1.81 cuts short.
  if (!parsed || (!parsed->encoded_path().empty() && !parsed->is_path_absolute())) return false;
  if (parsed->host_type() == boost::urls::host_type::ipv4) return parsed->host_ipv4_address().is_loopback();
  return parsed->encoded_host() == "[::1]" || boost::iequals(std::string(parsed->encoded_host()), "localhost");
}

bool is_confidential(std::string_view url) {
  const auto parsed = boost::urls::parse_uri(url);
  if (!parsed || parsed->has_userinfo() || parsed->encoded_host().empty()) return false;
  // An escape, as in %6cocalhost, would hide where it leads.
  if (parsed->encoded_host().find('%') != std::string_view::npos) return false;
  return parsed->scheme_id() == boost::urls::scheme::https ||
         (parsed->scheme_id() == boost::urls::scheme::http && is_on_loopback(url));
}

std::string form_escaped(std::string_view text) { return boost::urls::encode(text, boost::urls::unreserved_chars); }

std::string form_text(const Form& form) {
  std::string text;
  for (const auto& [name, value] : form) {
    if (!value.empty()) text += fmt::format("{}{}={}", text.empty() ? "" : "&", name, form_escaped(value));
  }
  return text;
}

Task<ApiResponse> ask_endpoint(Environment& environment, const OAuthSettings& settings, HttpRequest request,
                               Json body) {
  request.ca_file = settings.server.ca_file;
  request.headers.emplace_back("Accept", "application/json");
  ApiResponse response;
  const auto ask = [&]() -> Task<> {
    response = co_await call_api(environment.network(), request, body, max_endpoint_bytes);
  };
  if (!co_await within(environment, endpoint_patience, ask))
    throw Error(Errc::timeout, "its authorization server gave no answer in 20s");
  co_return response;
}

std::string refusal_in(const ApiResponse& response) {
  const Json body = response.json();
  const std::string code = text_field(body, {"error"});
  const std::string words = text_field(body, {"error_description"});
  if (code.empty()) return fmt::format("HTTP {}", response.status);
  return fmt::format("{:?}", whole_words(words.empty() ? code : code + ": " + words, 500));
}

}  // namespace confab::mcp
