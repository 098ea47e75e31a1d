#include "base/json_strings.hpp"

#include <simdjson.h>
#include <utf8proc.h>

#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <cstring>

#include "base/strings.hpp"

namespace confab {
namespace {

/// Takes a `\uXXXX` from the front; negative if there is none.
utf8proc_int32_t take_code_unit(std::string_view& json) {
  constexpr std::size_t size = 6;
  std::uint16_t unit = 0;
  if (json.size() < size || !json.starts_with("\\u") ||
      std::from_chars(json.data() + 2, json.data() + size, unit, 16).ptr != json.data() + size)
    return -1;
  json.remove_prefix(size);
  return unit;
}

bool take_escape(std::string_view& json, std::string& value) {
  constexpr std::string_view letters = R"(n"\/trbf)";
  constexpr std::string_view meanings = "\n\"\\/\t\r\b\f";
  if (json.size() < 2 || json[0] != '\\') return false;
  if (const std::size_t at = letters.find(json[1]); at != std::string_view::npos) {
    value += meanings[at];
    json.remove_prefix(2);
    return true;
  }
  utf8proc_int32_t point = take_code_unit(json);
  if (point >= 0xD800 && point < 0xDC00) {
    const utf8proc_int32_t second = take_code_unit(json);
    if (second < 0xDC00 || second >= 0xE000) return false;
    point = 0x10000 + (point - 0xD800) * 0x400 + (second - 0xDC00);
  }
  if (!utf8proc_codepoint_valid(point)) return false;
  std::array<utf8proc_uint8_t, 4> bytes{};
  value.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(point, bytes.data()));
  return true;
}

}  // namespace

bool is_valid_utf8(std::string_view text) {
  // The library costs more to begin, and less for each byte.
  constexpr std::size_t short_bytes = 512;
  return (text.size() <= short_bytes && is_ascii(text)) || simdjson::validate_utf8(text);
}

std::size_t size_before_escape(std::string_view text) {
  using Block [[gnu::vector_size(16)]] = unsigned char;
  std::size_t size = 0;
  for (Block block; text.size() - size >= sizeof block; size += sizeof block) {
    std::memcpy(&block, text.data() + size, sizeof block);
    const auto found = std::bit_cast<std::array<std::uint64_t, 2>>((block < 0x20) | (block == '"') | (block == '\\'));
    if ((found[0] | found[1]) != 0) break;
  }
  while (size < text.size() && !needs_escape(text[size])) ++size;
  return size;
}

std::size_t end_of_json_string(std::string_view json) {
  for (std::size_t quote = json.find('"'); quote != std::string_view::npos; quote = json.find('"', quote + 1)) {
    std::size_t backslashes = 0;
    while (backslashes < quote && json[quote - backslashes - 1] == '\\') ++backslashes;
    if (backslashes % 2 == 0) return quote;
  }
  return std::string_view::npos;
}

bool read_json_string(std::string_view content, std::string& value) {
  if (!is_valid_utf8(content)) return false;
  if (size_before_escape(content) == content.size()) {
    value = std::string(content);
    return true;
  }
  value.clear();
  value.reserve(content.size());
  do {
    const std::size_t plain = size_before_escape(content);
    value += content.substr(0, plain);
    content.remove_prefix(plain);
    if (content.empty()) return true;
  } while (take_escape(content, value));
  return false;
}

}  // namespace confab
