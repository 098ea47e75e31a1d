#include "extract/file_names.hpp"

#include <re2/re2.h>

#include <confab/text.hpp>
#include <cstddef>

#include "base/strings.hpp"

namespace confab {

std::string plain_file_name(std::string_view given) {
  constexpr std::size_t max_bytes = 200;
  constexpr std::size_t max_extension = 16;
  // Controls, line breaks, and the marks that turn the direction of writing.
  static const RE2 unseen(R"([\p{Cc}\p{Zl}\p{Zp}\x{202A}-\x{202E}\x{2066}-\x{2069}]+)");

  std::string whole = valid_utf8(std::string(given.substr(given.find_last_of("/\\") + 1)));
  RE2::GlobalReplace(&whole, unseen, " ");
  const std::string_view name = trimmed(whole);
  if (name.find_first_not_of('.') == std::string_view::npos) return "file";
  if (name.size() <= max_bytes) return std::string(name);
  const std::size_t dot = name.rfind('.');
  const std::string_view extension =
      dot != std::string_view::npos && name.size() - dot <= max_extension ? name.substr(dot) : "";
  return std::string(shorten(name, max_bytes - extension.size())).append(extension);
}

}  // namespace confab
