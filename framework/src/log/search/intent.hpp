#pragma once

#include <cstdint>
#include <string>

#include "log/search/recall.hpp"

namespace confab {

/// What a message wants of the past, going by its words alone.
struct Intent {
  enum class Kind : std::uint8_t {
    /// Thanks, greetings and the like.
    nothing,
    /// It tells or orders something, which the past may happen to bear on.
    remark,
    question,
  };

  Kind kind = Kind::nothing;
  /// The part of the message to look for, of bounded size.
  std::string text;
  /// For a follow-up, what it follows.
  std::string context;
};

Intent intent_of(const Cue& cue);

}  // namespace confab
