#include "base/redactor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <confab/text.hpp>

#include "base/strings.hpp"

namespace confab {
namespace {

std::string url_spelling(std::string_view secret) {
  std::string spelled;
  for (const char byte : secret) {
    const bool unreserved = is_plain_name({&byte, 1}, 1) || byte == '.' || byte == '~';
    spelled += unreserved ? std::string(1, byte) : fmt::format("%{:02X}", static_cast<unsigned char>(byte));
  }
  return spelled;
}

std::string json_spelling(std::string_view secret) {
  std::string quoted;
  append_json_string(quoted, secret);
  return quoted.substr(1, quoted.size() - 2);
}

std::string replace_all(const std::string& text, const std::string& secret) {
  std::string result;
  std::size_t done = 0;
  for (auto at = text.find(secret); at != std::string::npos; at = text.find(secret, done)) {
    result.append(text, done, at - done).append("[redacted]");
    done = at + secret.size();
  }
  return result.append(text, done);
}

}  // namespace

void Redactor::hide(std::string_view secret) {
  // What people write for a server that wants no key.
  for (const std::string_view placeholder : {"ollama", "none", "EMPTY", "dummy", "lm-studio", "not-needed"}) {
    if (secret == placeholder) return;
  }
  for (const std::string_view scheme : {"Bearer ", "Basic ", "Token "}) {
    if (boost::istarts_with(secret, scheme)) secret = trimmed(secret.substr(scheme.size()));
  }
  const std::scoped_lock lock(mutex_);
  for (const std::string& spelling : {std::string(secret), url_spelling(secret), json_spelling(secret)}) {
    if (std::ranges::find(secrets_, spelling) == secrets_.end()) secrets_.push_back(spelling);
  }
  std::ranges::sort(secrets_, std::greater(), &std::string::size);
}

void Redactor::stop_hiding(std::string_view secret) {
  const std::scoped_lock lock(mutex_);
  for (const std::string& spelling : {std::string(secret), url_spelling(secret), json_spelling(secret)})
    std::erase(secrets_, spelling);
}

std::string Redactor::without_secrets(std::string text, std::size_t shortest) const {
  const std::scoped_lock lock(mutex_);
  for (const std::string& secret : secrets_) {
    if (secret.size() >= shortest && text.find(secret) != std::string::npos) text = replace_all(text, secret);
  }
  return valid_utf8(std::move(text));
}

}  // namespace confab
