#include "bot/service/visitor_tokens.hpp"

#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/split.hpp>
#include <confab/error.hpp>
#include <confab/visitor.hpp>
#include <nlohmann/json.hpp>
#include <vector>

#include "base/hidden_names.hpp"
#include "base/json_document.hpp"
#include "base/strings.hpp"

namespace confab {
namespace {

constexpr std::string_view own_token_mark = "cv1.";
constexpr std::size_t max_subject_bytes = 255;
/// The site's clock may be ahead, and its token is used at once.
constexpr double not_before_leeway_seconds = 60;

/// HMAC-SHA-256, in base64url.
std::string token_signature(const Secret& secret, std::string_view text) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> mac{};
  unsigned size = 0;
  const std::string& key = secret.reveal();
  if (key.empty() ||
      HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), reinterpret_cast<const unsigned char*>(text.data()),
           text.size(), mac.data(), &size) == nullptr)
    throw Error(Errc::internal, "a visitor's token cannot be signed");
  std::string signature = base64({reinterpret_cast<const char*>(mac.data()), size});
  std::ranges::replace(signature, '+', '-');
  std::ranges::replace(signature, '/', '_');
  std::erase(signature, '=');
  return signature;
}

bool is_token_signature(std::string_view given, const Secret& secret, std::string_view text) {
  const std::string right = token_signature(secret, text);
  return given.size() == right.size() && CRYPTO_memcmp(given.data(), right.data(), right.size()) == 0;
}

std::vector<std::string> token_parts(std::string_view token) {
  std::vector<std::string> parts;
  boost::algorithm::split(parts, token, [](char byte) { return byte == '.'; });
  return parts;
}

std::string own_token_text(std::string_view bot, std::string_view random) {
  return fmt::format("{}{}.{}", own_token_mark, digest(bot, 64), random);
}

[[noreturn]] void refuse_site_token(std::string_view fault) {
  throw Error(Errc::unauthorized, fmt::format("the site's token {}", fault));
}

Json decode_token_part(std::string_view part) {
  std::string padded(part);
  std::ranges::replace(padded, '-', '+');
  std::ranges::replace(padded, '_', '/');
  padded.append((4 - padded.size() % 4) % 4, '=');
  Json object = json_or_null(decode_base64(padded).value_or(""));
  if (!object.is_object()) refuse_site_token("is no JWT, since a part of it is no JSON object");
  return object;
}

void check_token_times(const Json& claims, Time now) {
  const double seconds = std::chrono::duration<double>(now.time_since_epoch()).count();
  if (!claims.contains("exp") || !claims["exp"].is_number()) refuse_site_token("needs `exp`, in seconds since 1970");
  if (claims["exp"].get<double>() <= seconds) refuse_site_token("has expired; get a new one from the site");
  // It would hold for thousands of years.
  if (claims["exp"].get<double>() > seconds * 100) refuse_site_token("has `exp` in milliseconds; give seconds");
  if (claims.contains("nbf") &&
      (!claims["nbf"].is_number() || claims["nbf"].get<double>() > seconds + not_before_leeway_seconds))
    refuse_site_token("does not hold yet, by its `nbf`");
}

std::string token_subject(const Json& claims) {
  const Json given = claims.value("sub", Json());
  std::string subject = given.is_string() ? given.get<std::string>() : given.is_number_integer() ? given.dump() : "";
  const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7F; };
  if (is_blank(subject) || subject.size() > max_subject_bytes || std::ranges::any_of(subject, is_control) ||
      is_hidden_name(subject))
    refuse_site_token(fmt::format("needs `sub`, the person's id, as 1 to {} bytes of plain text", max_subject_bytes));
  return subject;
}

}  // namespace

bool is_own_token(std::string_view token) { return token.starts_with(own_token_mark); }

std::string make_own_token(Environment& environment, const Secret& secret, std::string_view bot) {
  std::string random;
  for (int word = 0; word < 4; ++word) random += fmt::format("{:016x}", environment.random());
  return fmt::format("{}{}.{}", own_token_mark, random, token_signature(secret, own_token_text(bot, random)));
}

std::optional<std::string> holder_of_own_token(std::string_view token, const Secret& secret, std::string_view bot) {
  const std::vector<std::string> parts = token_parts(token);
  if (parts.size() != 3 || !is_token_signature(parts[2], secret, own_token_text(bot, parts[1]))) return std::nullopt;
  return fmt::format("{}{}", visitor_prefix, digest(parts[1], 24));
}

std::string holder_of_site_token(std::string_view token, const Secret& secret, std::string_view bot, Time now) {
  const std::vector<std::string> parts = token_parts(token);
  // Nothing of it is parsed before it is known to be the site's.
  if (parts.size() != 3 || !is_token_signature(parts[2], secret, token.substr(0, token.rfind('.'))))
    refuse_site_token("must be a JWT that is signed by HS256 with `visitors.site_secret`");
  const Json header = decode_token_part(parts[0]);
  if (header.value("alg", Json()) != "HS256" || header.contains("crit"))
    refuse_site_token("must name HS256 as its `alg`, and have no `crit`");
  const Json claims = decode_token_part(parts[1]);
  check_token_times(claims, now);
  const Json name(bot);
  const Json audience = claims.value("aud", name);
  if (audience != name && (!audience.is_array() || std::count(audience.begin(), audience.end(), name) == 0))
    refuse_site_token("is for someone else; leave out `aud`, or give the bot's name");
  return fmt::format("{}site:{}", visitor_prefix, token_subject(claims));
}

}  // namespace confab
