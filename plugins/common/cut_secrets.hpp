#pragma once

#include <algorithm>
#include <confab/environment.hpp>
#include <confab/text.hpp>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

/// Cutting text that may quote a secret. No redactor knows half of one.
namespace confab {

/// How far to read past a limit, so that a secret at the limit is whole when it is looked for.
constexpr std::size_t secret_margin_bytes = 4096;

/// At most `max_bytes` of the start of a stream, without secrets. `read` is that much and what was read beyond it.
inline std::string redacted_start(const Environment& environment, std::string read, std::size_t max_bytes) {
  const std::size_t margin = read.size() - std::min(read.size(), max_bytes);
  const std::string text = environment.redact_content(std::move(read));
  // The margin may itself end within a secret, so it stays out even if redacting has made room.
  return std::string(shorten(text, std::min(max_bytes, text.size() - std::min(text.size(), margin))));
}

/// As `shorten`, but with no half word at the end. It is for a service's complaint, which may quote its token and is
/// redacted only later.
inline std::string_view whole_words(std::string_view text, std::size_t max_bytes) {
  std::string_view start = shorten(text, max_bytes);
  if (start.size() == text.size()) return text;
  while (!start.empty() && start.back() > ' ' && start.back() <= '~') start.remove_suffix(1);
  return start;
}

}  // namespace confab
