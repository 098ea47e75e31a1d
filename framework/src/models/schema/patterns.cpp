#include "models/schema/patterns.hpp"

#include <re2/re2.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <new>
#include <string>

namespace confab::schema {
namespace {

constexpr std::size_t max_pattern_bytes = 8192;

/// ECMAScript's `\s` takes all of Unicode's spaces, and that of both libraries only ASCII's. All agree on `\w` and
/// `\d`.
std::string with_unicode_spaces(std::string_view pattern) {
  // Each begins with a class and ends with a range, so that a hyphen beside it makes no new range.
  constexpr std::string_view spaces = R"(\s\u000b\u00a0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff\u2000-\u200a)";
  constexpr std::string_view others =
      R"(\d\u0000-\u0008\u000e-\u001f!-\u009f\u00a1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e\u2030-\u205e)"
      R"(\u2060-\u2fff\u3001-\ufefe\uff00-\u{10ffff})";
  std::string result;
  for (bool is_in_class = false; !pattern.empty();) {
    // The libraries also take a class within a class, such as `[:alpha:]`.
    const std::size_t inner_end = is_in_class && pattern.starts_with("[:") ? pattern.find(']') : 0;
    const bool is_inner = inner_end > 2 && inner_end < pattern.size() && pattern[inner_end - 1] == ':';
    const std::string_view item = pattern.substr(0, is_inner ? inner_end + 1 : pattern.starts_with('\\') ? 2 : 1);
    pattern.remove_prefix(item.size());
    if (item == "[" || item == "]") is_in_class = item == "[";
    if (item != "\\s" && item != "\\S") {
      result += item;
    } else {
      result.append(is_in_class ? "" : "[").append(item == "\\s" ? spaces : others).append(is_in_class ? "" : "]");
    }
  }
  return result;
}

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

class LinearPattern : public Pattern {
 public:
  explicit LinearPattern(std::string_view pattern) : compiled_(in_re2_syntax(pattern), options()) {}

  [[nodiscard]] bool is_valid() const { return compiled_.ok(); }
  [[nodiscard]] std::size_t size() const override { return static_cast<std::size_t>(compiled_.ProgramSize()); }

  [[nodiscard]] Fit match(std::string_view text, std::size_t& steps) const override {
    // RE2's worst case, which few patterns come near.
    if (text.size() * size() > steps) return Fit::unknown;
    steps -= text.size() * size();
    return RE2::PartialMatch({text.data(), text.size()}, compiled_) ? Fit::yes : Fit::no;
  }

 private:
  static RE2::Options options() {
    RE2::Options options(RE2::Quiet);
    options.set_never_capture(true);
    options.set_max_mem(1 << 20);
    return options;
  }

  RE2 compiled_;
};

PCRE2_SPTR units_in(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

/// For what RE2 cannot run, such as a pattern that looks ahead or refers back.
class BacktrackingPattern : public Pattern {
 public:
  explicit BacktrackingPattern(std::string_view pattern) : size_(pattern.size()) {
    const std::unique_ptr<pcre2_compile_context, void (*)(pcre2_compile_context*)> context(
        pcre2_compile_context_create(nullptr), pcre2_compile_context_free);
    if (!context) throw std::bad_alloc();
    pcre2_set_compile_extra_options(context.get(), PCRE2_EXTRA_ALT_BSUX | PCRE2_EXTRA_ALLOW_SURROGATE_ESCAPES);
    constexpr std::uint32_t as_in_ecmascript = PCRE2_UTF | PCRE2_ALT_BSUX | PCRE2_DOLLAR_ENDONLY |
                                               PCRE2_ALLOW_EMPTY_CLASS | PCRE2_MATCH_UNSET_BACKREF |
                                               PCRE2_NEVER_BACKSLASH_C;
    int error = 0;
    PCRE2_SIZE offset = 0;
    compiled_.reset(pcre2_compile(units_in(pattern), pattern.size(), as_in_ecmascript | PCRE2_AUTO_CALLOUT, &error,
                                  &offset, context.get()));
  }

  [[nodiscard]] bool is_valid() const { return compiled_ != nullptr; }
  [[nodiscard]] std::size_t size() const override { return size_; }

  [[nodiscard]] Fit match(std::string_view text, std::size_t& steps) const override {
    const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> data(pcre2_match_data_create(1, nullptr),
                                                                              pcre2_match_data_free);
    const std::unique_ptr<pcre2_match_context, void (*)(pcre2_match_context*)> context(
        pcre2_match_context_create(nullptr), pcre2_match_context_free);
    if (!data || !context) throw std::bad_alloc();
    Meter meter{steps - std::min(steps, text.size())};
    pcre2_set_callout(context.get(), count_steps, &meter);
    pcre2_set_heap_limit(context.get(), max_heap_kib);
    const int result = pcre2_match(compiled_.get(), units_in(text), text.size(), 0, 0, data.get(), context.get());
    steps = meter.steps;
    if (result == PCRE2_ERROR_NOMATCH) return Fit::no;
    return result >= 0 ? Fit::yes : Fit::unknown;
  }

 private:
  static constexpr std::uint32_t max_heap_kib = 32 * 1024;

  struct Meter {
    std::size_t steps = 0;
    std::size_t position = 0;
  };

  /// PCRE2's own limit starts anew at each place in the text, and does not count the runs that it scans.
  static int count_steps(pcre2_callout_block* block, void* data) {
    constexpr std::size_t steps_per_item = 16;
    Meter& meter = *static_cast<Meter*>(data);
    const auto [from, to] = std::minmax({meter.position, std::size_t{block->current_position}});
    meter.position = block->current_position;
    meter.steps -= std::min(meter.steps, steps_per_item + to - from);
    return meter.steps > 0 ? 0 : PCRE2_ERROR_CALLOUT;
  }

  std::unique_ptr<pcre2_code, void (*)(pcre2_code*)> compiled_{nullptr, pcre2_code_free};
  std::size_t size_;
};

}  // namespace

std::unique_ptr<const Pattern> Pattern::compile(std::string_view pattern) {
  if (pattern.size() > max_pattern_bytes) return nullptr;
  const std::string spelled_out = with_unicode_spaces(pattern);
  if (auto linear = std::make_unique<LinearPattern>(spelled_out); linear->is_valid()) return linear;
  if (auto backtracking = std::make_unique<BacktrackingPattern>(spelled_out); backtracking->is_valid())
    return backtracking;
  return nullptr;
}

}  // namespace confab::schema
