#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "bot/replay/stage.hpp"

namespace confab::replay {

/// Keeps an even sample of the turns that the second file changes, and makes up the number with others. The same
/// history gives the same sample.
class Sampler {
 public:
  explicit Sampler(std::size_t size) : size_(size) {}

  /// Plays `turn` on the second file's stage.
  Task<> play(Stage& stage, const RecordedTurn& turn);
  [[nodiscard]] std::vector<Sample> take();

 private:
  /// Whether it is unchanged, and its lot. The lowest are kept.
  using Rank = std::pair<bool, std::uint64_t>;

  std::size_t size_;
  std::map<Rank, Sample> kept_;
};

}  // namespace confab::replay
