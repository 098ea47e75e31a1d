#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace confab::bpe {

/// A token's place in its vocabulary. Of two possible merges, the one that makes the lower rank comes first.
using Rank = std::uint32_t;
constexpr Rank no_rank = std::numeric_limits<Rank>::max();

/// Tokens in the order of their ranks, in three flat arrays: 4 MB for 200,000 of them.
class Vocabulary {
 public:
  static constexpr std::size_t max_size = (1U << 22U) - 1;

  /// `capacity` is at most `max_size`, and no more than that many tokens may be added.
  explicit Vocabulary(std::size_t capacity);

  /// Gives `token` the next rank. Returns false, and changes nothing, if it has one already.
  bool add(std::string_view token);
  [[nodiscard]] Rank rank_of(std::string_view bytes) const;
  [[nodiscard]] std::size_t size() const { return bounds_.size() - 1; }

 private:
  /// The slot that holds `bytes`, else the empty one where they belong.
  [[nodiscard]] std::size_t find(std::string_view bytes, std::size_t hash) const;

  std::string bytes_;
  std::vector<std::uint32_t> bounds_{0};
  /// A hash table. Each slot is 0, or a rank plus one below some bits of the hash, which spare most comparisons.
  std::vector<std::uint32_t> slots_;
};

}  // namespace confab::bpe
