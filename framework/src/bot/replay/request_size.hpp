#pragma once

#include <array>
#include <confab/model.hpp>
#include <cstdint>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

namespace confab {
class Tokenizer;
}

namespace confab::replay {

/// What a service's count of tokens may depend on.
struct Size {
  enum Kind : std::uint8_t {
    requests,
    tool_lists,
    messages,
    /// These four are of all text. `pieces` are those that tokenizers split it into before they look anything up.
    /// `tokens` is confab's estimate, or a tokenizer's count.
    bytes,
    words,
    pieces,
    tokens,
    images,
    /// Of the tools' definitions, which count as text too. A service may rewrite them, to be longer or shorter.
    tool_bytes,
    calls_and_results,
    kinds,
  };

  std::array<double, kinds> of{};

  Size& operator+=(const Size& more);
  Size operator-(const Size& less) const;
};

Size size_of_text(std::string_view text, const Tokenizer* tokenizer);

/// A request up to some message.
struct Prefix {
  std::size_t messages = 0;
  std::uint64_t digest = 0;
};

/// A request, beside the one before it in its conversation.
struct Outline {
  Size whole;
  /// The system prompt and the tools.
  Size fixed;
  /// The longest start that it shares with the earlier one, if that goes beyond `fixed`; else all zero.
  Size shared;
  /// It starts with all of the earlier one.
  bool extends = false;
  std::uint64_t fixed_digest = 0;
  std::uint64_t digest = 0;
  /// Its last few prefixes. A later request either differs early, after a cut, or near the end.
  std::vector<Prefix> tail;
};

/// Tools that only a replay has. One of the first kind counts as no part of a request. One of the second stands for
/// definitions that cannot be had, and counts by its size alone.
constexpr std::string_view recorded_tool_description = "A tool that the recorded turn called.";
constexpr std::string_view unlisted_tools_name = "confab_unlisted_tools";

/// Saves counting the same system prompt and tools for each request.
using FixedSizes = std::map<std::pair<std::uint64_t, const Tokenizer*>, Size>;

Outline outline_of(const Request& request, const Tokenizer* tokenizer, const std::vector<Prefix>& earlier,
                   FixedSizes& known);

}  // namespace confab::replay
