#include "tokenizer/splitter.hpp"

#include <fmt/format.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <confab/error.hpp>
#include <limits>
#include <new>
#include <string>

namespace confab::bpe {
namespace {

// These match what tiktoken's patterns do. Only single characters are repeated, so PCRE2's stack does not grow with the
// text; and a run that one alternative scans in vain is taken by the next word at the latest, so time is linear.
constexpr std::string_view cl100k_pattern =
    R"({contraction}|[^\r\n\p{{L}}\p{{N}}]?+\p{{L}}++|\p{{N}}{{1,3}}+| ?[^{space}\p{{L}}\p{{N}}]++[\r\n]*+)"
    R"(|[{space}]++\z|[{space}]*[\r\n]|[{space}]+(?![^{space}])|[{space}])";
constexpr std::string_view o200k_pattern =
    R"([^\r\n\p{{L}}\p{{N}}]?[{upper}]*[{lower}]++(?:{contraction})?)"
    R"(|[^\r\n\p{{L}}\p{{N}}]?[{upper}]++[{lower}]*+(?:{contraction})?)"
    R"(|\p{{N}}{{1,3}}+| ?[^{space}\p{{L}}\p{{N}}]++[\r\n/]*+|[{space}]*[\r\n]++|[{space}]+(?![^{space}])|[{space}]++)";

std::string pattern_for(Splitting splitting) {
  return fmt::format(fmt::runtime(splitting == Splitting::o200k ? o200k_pattern : cl100k_pattern),
                     fmt::arg("contraction", "'(?i:[sdmt]|ll|ve|re)"),
                     // Unicode's White_Space. PCRE2's own \s also takes U+180E.
                     fmt::arg("space", R"(\t-\r\x{85}\p{Z})"), fmt::arg("upper", R"(\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M})"),
                     fmt::arg("lower", R"(\p{Ll}\p{Lm}\p{Lo}\p{M})"));
}

PCRE2_SPTR units_of(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

template <class T>
std::unique_ptr<T, void (*)(T*)> owned(T* made, void (*free)(T*)) {
  if (made == nullptr) throw std::bad_alloc();
  return {made, free};
}

}  // namespace

Splitter::Splitter(Splitting splitting) {
  const std::string pattern = pattern_for(splitting);
  int error = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* code =
      pcre2_compile(units_of(pattern), pattern.size(), PCRE2_UTF | PCRE2_ANCHORED, &error, &offset, nullptr);
  if (code == nullptr) throw Error(Errc::internal, fmt::format("PCRE2 refused a tokenizer's pattern: error {}", error));
  // Where this fails, matching is only slower.
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
  pattern_ = owned(code, pcre2_code_free);
}

void Splitter::split(std::string_view text, const std::function<void(std::string_view)>& take) const {
  const auto match = owned(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const auto context = owned(pcre2_match_context_create(nullptr), pcre2_match_context_free);
  // The default limit is less than the steps back over one long run.
  pcre2_set_match_limit(context.get(), std::numeric_limits<std::uint32_t>::max());
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match.get());
  while (!text.empty()) {
    const int result =
        pcre2_match(pattern_.get(), units_of(text), text.size(), 0, PCRE2_NO_UTF_CHECK, match.get(), context.get());
    if (result < 0) throw Error(Errc::internal, fmt::format("PCRE2 could not split a text: error {}", result));
    take(text.substr(0, bounds[1]));
    text.remove_prefix(bounds[1]);
  }
}

}  // namespace confab::bpe
