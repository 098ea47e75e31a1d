#pragma once

#include <confab/error.hpp>
#include <confab/text.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace confab::fuzz {

/// Gives any bytes to one parser. The parser may refuse them with an `Error`; whatever `run` throws is a finding.
/// Beside crashes, a target checks what should hold of any input: that what is written reads back the same, or that the
/// result does not depend on how the bytes are cut.
///
/// A new parser needs a function in one of the `*_targets.cpp` files, and a folder in `seeds/` with one input that it
/// takes. When a target fails, fix the fault and copy the input there: `scripts/test` replays every seed.
struct Target {
  /// Also that of its folder in `seeds/`.
  std::string_view name;
  /// Returns whether the parser took the input, so that a seed which no longer gets anywhere is noticed.
  bool (*run)(std::string_view input);
};

using Targets = std::vector<Target>;

Targets all_targets();

Targets channel_targets();
Targets file_targets();
Targets front_targets();
Targets network_targets();
Targets program_targets();
Targets provider_targets();
Targets service_targets();
Targets store_targets();
Targets text_targets();

/// Throws `std::logic_error`, which nothing in confab takes for a refusal.
void require(bool holds, std::string_view property);
bool is_utf8(std::string_view text);

/// `input` in one piece, or in short ones whose sizes follow from its bytes. None is empty.
enum class Cut : std::uint8_t { whole, pieces };
std::vector<std::string_view> cut(std::string_view input, Cut how);

/// What `parse` gives, or nothing if it refuses.
template <class Parse>
std::optional<std::invoke_result_t<Parse>> unless_refused(const Parse& parse) {
  try {
    return parse();
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Null if `input` is not JSON.
Json json_in(std::string_view input);

}  // namespace confab::fuzz
