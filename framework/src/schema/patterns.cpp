#include "schema/patterns.hpp"

#include <string>

namespace confab::schema {
namespace {

constexpr std::size_t max_pattern_bytes = 8192;

/// RE2 writes `\u00e9` as `\x{00e9}`. Halves of surrogate pairs stay as they are, which makes it refuse the pattern.
std::string in_re2_syntax(std::string_view pattern) {
  static const RE2 escape(R"(\\u(?:\{([[:xdigit:]]+)\}|([0-9a-ce-fA-CE-F][[:xdigit:]]{3}|[dD][0-7][[:xdigit:]]{2})))");
  std::string result;
  re2::StringPiece rest(pattern.data(), pattern.size());
  while (!rest.empty()) {
    std::string braced;
    std::string plain;
    if (rest[0] == '\\' && RE2::Consume(&rest, escape, &braced, &plain)) {
      result.append("\\x{").append(braced).append(plain).append("}");
      continue;
    }
    const std::size_t size = rest[0] == '\\' && rest.size() > 1 ? 2 : 1;
    result.append(rest.data(), size);
    rest.remove_prefix(size);
  }
  return result;
}

}  // namespace

std::unique_ptr<const RE2> compile_pattern(std::string_view pattern) {
  if (pattern.size() > max_pattern_bytes) return nullptr;
  RE2::Options options(RE2::Quiet);
  options.set_never_capture(true);
  options.set_max_mem(1 << 20);
  auto compiled = std::make_unique<const RE2>(in_re2_syntax(pattern), options);
  return compiled->ok() ? std::move(compiled) : nullptr;
}

}  // namespace confab::schema
