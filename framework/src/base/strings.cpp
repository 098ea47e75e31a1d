#include "base/strings.hpp"

// For `SHA256_Init`.
#define OPENSSL_API_COMPAT 10101

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/hex.hpp>
#include <cctype>
#include <confab/error.hpp>
#include <utility>

#include "base/hidden_names.hpp"
#include "base/limits.hpp"

namespace confab {
namespace {

/// Insertions, deletions, substitutions and swaps of neighbours, ignoring case.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); };
  std::vector table(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      std::size_t& best = table[i][j];
      best = std::max(i, j);
      if (i == 0 || j == 0) continue;
      best = std::min(
          {table[i - 1][j] + 1, table[i][j - 1] + 1, table[i - 1][j - 1] + (same(a[i - 1], b[j - 1]) ? 0 : 1)});
      if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1])) {
        best = std::min(best, table[i - 2][j - 2] + 1);
      }
    }
  }
  return table.back().back();
}

const unsigned char* as_bytes(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

}  // namespace

std::string_view trimmed(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

bool is_plain_name(std::string_view text, std::size_t max_size) {
  return !text.empty() && text.size() <= max_size && std::ranges::all_of(text, [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '-';
  });
}

std::string digest(std::string_view bytes, std::size_t digits) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash{};
  // OpenSSL's newer calls would first load its configuration and providers, at every start of a bot.
  SHA256_CTX state;
  SHA256_Init(&state);
  SHA256_Update(&state, bytes.data(), bytes.size());
  SHA256_Final(hash.data(), &state);
  std::string hex;
  boost::algorithm::hex_lower(hash, std::back_inserter(hex));
  return hex.substr(0, digits);
}

std::string base64(std::string_view bytes) {
  std::string encoded((bytes.size() + 2) / 3 * 4 + 1, '\0');
  encoded.resize(static_cast<std::size_t>(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()),
                                                          as_bytes(bytes), static_cast<int>(bytes.size()))));
  return encoded;
}

std::string abbreviated(std::string_view text, std::size_t max_bytes) {
  return fmt::format("{}{}", shorten(text, max_bytes), text.size() > max_bytes ? "…" : "");
}

std::optional<std::string> closest(std::string_view word, const std::vector<std::string>& candidates) {
  constexpr std::size_t longest_word = 100;
  if (word.size() > longest_word) return std::nullopt;
  std::optional<std::string> best;
  std::size_t to_beat = std::max<std::size_t>(1, word.size() / 3) + 1;
  for (const std::string& candidate : candidates) {
    const std::size_t distance = edit_distance(word, candidate);
    if (distance < to_beat) {
      to_beat = distance;
      best = candidate;
    }
  }
  return best;
}

void check_id(std::string_view what, std::string_view id) {
  if (id.empty()) throw Error(Errc::invalid_input, fmt::format("the {} is empty; give it a name", what));
  // Escapes count, so that two ids always fit in one key.
  std::string quoted;
  append_json_string(quoted, shorten(id, limits::id_bytes + 4));
  if (id.size() > limits::id_bytes || quoted.size() > 3 * limits::id_bytes) {
    throw Error(Errc::invalid_input,
                fmt::format("the {} is longer than {} bytes; choose a shorter one", what, limits::id_bytes));
  }
  if (valid_utf8(std::string(id)) != id) {
    throw Error(Errc::invalid_input, fmt::format("the {} is not valid UTF-8; choose another", what));
  }
  if (is_hidden_name(id)) {
    throw Error(Errc::invalid_input,
                fmt::format(R"(the {} holds U+10FFFF and "confab-", which is reserved; choose another)", what));
  }
}

std::optional<std::string> decode_base64(std::string_view text) {
  const std::string_view digits = text.substr(0, text.find('='));
  const std::string_view padding = text.substr(digits.size());
  if (digits.empty() || text.size() % 4 != 0 || !std::string_view("==").starts_with(padding)) return std::nullopt;
  std::string bytes(text.size() / 4 * 3, '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
  if (std::cmp_not_equal(size, bytes.size())) return std::nullopt;
  bytes.resize(bytes.size() - padding.size());
  return bytes;
}

}  // namespace confab
