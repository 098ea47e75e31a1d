#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "tokenizer/vocabulary.hpp"

namespace confab::bpe {

/// Byte-pair encoding: starting from single bytes, it joins the two neighbours that make the token of the lowest rank,
/// the leftmost first, until no two make a token. It keeps its buffers from one word to the next.
class Merger {
 public:
  /// A long word is merged `stride` bytes at a time, which changes the cost and never the result.
  explicit Merger(const Vocabulary& vocabulary, std::size_t stride = 1024) : vocabulary_(vocabulary), stride_(stride) {}

  /// The tokens in `word`, which is shorter than 4 GiB.
  std::size_t count(std::string_view word);

 private:
  /// A token so far, filed under the offset of its first byte.
  struct Piece {
    std::uint32_t previous = 0;
    std::uint32_t end = 0;
    /// Of this piece joined with the next.
    Rank pair = no_rank;
  };

  /// Leaves the tokens of `bytes` in `pieces_`.
  void merge(std::string_view bytes);
  void rate_pair(std::string_view bytes, std::uint32_t at);
  /// Makes `ends_`, which holds the tokens of some start of `bytes`, hold those of all.
  void extend_to(std::string_view bytes);

  const Vocabulary& vocabulary_;
  std::size_t stride_;
  std::vector<Piece> pieces_;
  /// A heap of possible merges, each a rank above an offset. Those that are out of date are skipped.
  std::vector<std::uint64_t> queue_;
  std::vector<std::uint32_t> ends_;
};

}  // namespace confab::bpe
