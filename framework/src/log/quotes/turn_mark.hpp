#pragma once

#include <confab/message.hpp>
#include <confab/text.hpp>
#include <cstdint>
#include <vector>

namespace confab {

/// Tells a user's message, and so its turn, from all others but its copies in forks. It names no conversation.
struct TurnMark {
  Seq seq = 0;
  Time time;
  std::uint64_t turn = 0;
  /// Sixteen bits of its text's, since two conversations can begin in the same millisecond.
  std::uint32_t digest = 0;

  /// `message` is as it is stored.
  static TurnMark of(const Message& message);

  [[nodiscard]] bool is_at(const Message& message) const {
    return message.seq() == seq && message.fields().time == time;
  }
  bool operator==(const TurnMark&) const = default;
};

/// As the field `turns` of a stored object, which is left out if there are none.
void put_marks(Json& object, const std::vector<TurnMark>& marks);
std::vector<TurnMark> marks_in(const Json& object);

}  // namespace confab
