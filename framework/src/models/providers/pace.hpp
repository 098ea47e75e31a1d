#pragma once

#include <algorithm>
#include <confab/environment.hpp>
#include <optional>

namespace confab {

/// How long to let a stream's pieces gather between reads. Waking for each costs more than all the rest of a turn.
class Pace {
 public:
  /// Asked before each read. It is never longer than the words have been coming, so a quick reply is not held up, and
  /// nothing unless it would gather several pieces.
  Duration rest(Time now, Duration tolerated) {
    if (tolerated == Duration()) return {};
    if (!first_words_) first_words_ = now;
    const Duration useful = std::clamp(now - *first_words_, Duration(), tolerated);
    return 2 * last_wait_ < useful ? useful : Duration();
  }

  /// How long a read has waited for its piece.
  void note_wait(Duration wait) { last_wait_ = wait; }

 private:
  std::optional<Time> first_words_;
  Duration last_wait_{};
};

}  // namespace confab
