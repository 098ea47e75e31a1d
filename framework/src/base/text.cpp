#include <fmt/format.h>
#include <utf8proc.h>

#include <confab/text.hpp>
#include <utility>

#include "base/json_strings.hpp"
#include "base/strings.hpp"

namespace confab {
namespace {

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

}  // namespace

bool is_ascii(std::string_view text) {
  unsigned char all = 0;
  for (const char byte : text) all |= static_cast<unsigned char>(byte);
  return all < 0x80U;
}

char32_t take_character(std::string_view& text) {
  utf8proc_int32_t character = 0;
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  const utf8proc_ssize_t size = utf8proc_iterate(bytes, std::ssize(text), &character);
  text.remove_prefix(std::max<utf8proc_ssize_t>(size, 1));
  if (size > 0) return character;
  // A broken sequence counts as one character.
  while (*bytes >= 0xC0U && *bytes < 0xF8U && !text.empty() && is_continuation(text.front())) text.remove_prefix(1);
  return U'\uFFFD';
}

std::string valid_utf8(std::string bytes) {
  if (is_valid_utf8(bytes)) return bytes;
  std::string valid;
  const char* kept = bytes.data();
  for (std::string_view rest = bytes; !rest.empty();) {
    const char* start = rest.data();
    if (take_character(rest) == U'\uFFFD') valid.append(std::exchange(kept, rest.data()), start).append("\uFFFD");
  }
  if (valid.empty()) return bytes;
  return std::move(valid.append(bytes, kept - bytes.data()));
}

std::string_view shorten(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  while (max_bytes > 0 && is_continuation(text[max_bytes])) --max_bytes;
  return text.substr(0, max_bytes);
}

std::string excerpt(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string(text);
  const auto mark = [&](std::size_t missing) {
    return fmt::format("\n[excerpt: {} of {} bytes omitted]\n", missing, text.size());
  };
  const std::size_t mark_size = mark(text.size()).size();
  if (max_bytes < mark_size) return std::string(shorten("[omitted]", max_bytes));

  const std::size_t room = max_bytes - mark_size;
  const std::string_view head = shorten(text, room - room / 4);
  std::string_view tail = text.substr(text.size() - room / 4);
  while (!tail.empty() && is_continuation(tail.front())) tail.remove_prefix(1);
  return fmt::format("{}{}{}", head, mark(text.size() - head.size() - tail.size()), tail);
}

}  // namespace confab
