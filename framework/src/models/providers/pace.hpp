#pragma once

#include <algorithm>
#include <confab/environment.hpp>
#include <optional>

namespace confab {

/// How long to let a stream's pieces gather between reads. Waking for each costs more than all the rest of a turn.
class Pace {
 public:
  explicit Pace(const Clock& clock) : clock_(clock) {}

  /// Asked before each read. It is never longer than the words have been coming, so a quick reply is not held up, and
  /// nothing while the pieces come further apart than that anyway.
  Duration rest(Duration tolerated) {
    asked_ = clock_.now();
    if (tolerated == Duration()) return rest_ = {};
    if (!first_words_) first_words_ = asked_;
    const Duration useful = std::clamp(asked_ - *first_words_, Duration(), tolerated);
    return rest_ = last_wait_ < useful ? useful : Duration();
  }

  void note_piece() { last_wait_ = clock_.now() - asked_ - rest_; }

 private:
  const Clock& clock_;
  std::optional<Time> first_words_;
  Time asked_;
  Duration rest_{};
  /// For the last piece, beyond the rest.
  Duration last_wait_{};
};

}  // namespace confab
