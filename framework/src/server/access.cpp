#include "server/access.hpp"

#include <openssl/crypto.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "net/url.hpp"
#include "server/listener.hpp"
#include "support/strings.hpp"

namespace confab::server {
namespace {

constexpr std::size_t digest_size = 64;

}  // namespace

void KeyRing::add(std::string_view key) { digests_.push_back(digest(key, digest_size)); }

std::optional<std::size_t> KeyRing::find(std::string_view key) const {
  const std::string offered = digest(key, digest_size);
  std::optional<std::size_t> found;
  for (std::size_t place = 0; place < digests_.size(); ++place) {
    if (CRYPTO_memcmp(digests_[place].data(), offered.data(), digest_size) == 0) found = place;
  }
  return found;
}

std::optional<std::string> fault_in_key(std::string_view key) {
  const auto is_usual = [](unsigned char byte) { return byte > ' ' && byte <= '~' && byte != '"' && byte != '\''; };
  if (std::ranges::all_of(key, is_usual)) return std::nullopt;
  return "has a key with a space, a quote or a character outside ASCII; put only commas between entries, and no "
         "comment or command on their line";
}

std::optional<std::string_view> bearer_key(const IncomingRequest& request) {
  constexpr std::string_view scheme = "Bearer ";
  const std::string_view value = request.header("authorization").value_or("");
  if (!boost::istarts_with(value, scheme)) return std::nullopt;
  return trimmed(value.substr(scheme.size()));
}

bool is_local(const IncomingRequest& request) {
  const std::string host(request.header("host").value_or(""));
  const std::string own_origin = "http://" + host;
  const std::string_view origin = request.header("origin").value_or(own_origin);
  if (!boost::iequals(origin, own_origin) && !boost::iequals(origin, "https://" + host)) return false;
  try {
    return is_loopback(Url::parse(own_origin).host);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace confab::server
