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
  Size tools;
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

/// Saves counting again what requests share.
struct KnownSizes {
  /// The start of a request, up to one of its messages.
  struct Start {
    Size messages;
    std::uint64_t digest = 0;
  };
  struct Latest {
    std::pair<std::uint64_t, const Tokenizer*> key;
    std::vector<Message> messages;
    std::vector<Start> starts;
  };

  /// Of system prompts, and of the tools that go with them.
  std::map<std::pair<std::uint64_t, const Tokenizer*>, std::pair<Size, Size>> fixed;
  /// The latest request that had a history, which the next most likely extends.
  Latest latest;
};

/// How a model's service counts a request.
struct Counting {
  const Tokenizer* tokenizer = nullptr;
  /// It takes definitions of tools, but never shows them to the model.
  bool drops_tools = false;
};

Outline outline_of(const Request& request, Counting counting, const std::vector<Prefix>& earlier, KnownSizes& known);

}  // namespace confab::replay
