#include "log/search/standing.hpp"

#include <algorithm>
#include <cmath>

namespace confab {

double standing_of(double cosine, const Nearness& meaning) {
  // No model gives unrelated texts more than this.
  constexpr double highest_mean = 0.9;
  // Models differ in their usual cosine, but its deviation is near a tenth of what it lacks to 1. That of a few
  // messages can be anything.
  constexpr double least_spread = 0.07;
  constexpr double most_spread = 0.14;
  constexpr double lowest = -3;
  constexpr double highest = 10;
  if (meaning.nearest.empty() || !std::isfinite(cosine + meaning.mean + meaning.deviation)) return 0;
  // Among few, the best would lift the mean that it is measured against.
  const auto count = static_cast<double>(meaning.count);
  const double of_others = count > 1 ? (meaning.mean * count - meaning.nearest.front().cosine) / (count - 1) : 0;
  const double mean = std::min(of_others, highest_mean);
  const double deviation = std::clamp(meaning.deviation, least_spread * (1 - mean), most_spread * (1 - mean));
  return std::clamp((cosine - mean) / deviation, lowest, highest);
}

double chance_standing(const Nearness& meaning) {
  // Near the expected greatest of so many normal values.
  return 0.85 * std::sqrt(2 * std::log(static_cast<double>(meaning.count) + 1));
}

}  // namespace confab
