#pragma once

#include <array>
#include <confab/environment.hpp>
#include <optional>

namespace confab {

/// Rests that end together, so that the process wakes once for all its streams.
class Beats {
 public:
  static constexpr Duration shortest{9};

  explicit Beats(Clock& clock) : clock_(clock) {}

  /// Waits for the next beat of the slowest rhythm that is within `longest`, or else of the quickest.
  Task<> next(Duration longest) {
    std::size_t level = 0;
    while (level + 1 < rhythms_.size() && period_of(level + 1) <= longest) ++level;
    Rhythm& rhythm = rhythms_.at(level);
    if (!rhythm.alarm) {
      rhythm.alarm.emplace(clock_, period_of(level), [&rhythm] {
        rhythm.alarm.reset();
        rhythm.beat.set();
        rhythm.beat.reset();
      });
    }
    co_await rhythm.beat.wait();
  }

 private:
  struct Rhythm {
    Signal beat;
    /// Only while someone waits.
    std::optional<Alarm> alarm;
  };

  static Duration period_of(std::size_t level) { return shortest * (1 << level); }

  Clock& clock_;
  std::array<Rhythm, 5> rhythms_;
};

}  // namespace confab
