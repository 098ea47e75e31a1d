#include "tokenizer/merger.hpp"

#include <algorithm>
#include <functional>

namespace confab::bpe {

std::size_t Merger::count(std::string_view word) {
  if (vocabulary_.rank_of(word) != no_rank) return 1;
  ends_.clear();
  for (std::size_t done = 0; done < word.size(); done += stride_) extend_to(word.substr(0, done + stride_));
  return ends_.size();
}

// A row of tokens is the encoding of its bytes exactly if every two neighbours are the encoding of theirs. So the last
// few tokens are merged again with the new bytes, and if the first of them comes out as it was, all before it stand.
void Merger::extend_to(std::string_view bytes) {
  for (std::size_t redone = 2;; redone *= 2) {
    const std::size_t kept = ends_.size() - std::min(redone, ends_.size());
    const std::uint32_t start = kept == 0 ? 0 : ends_[kept - 1];
    merge(bytes.substr(start));
    if (kept != 0 && start + pieces_.front().end != ends_[kept]) continue;
    ends_.resize(kept);
    for (std::uint32_t at = 0; at < pieces_.size(); at = pieces_[at].end) ends_.push_back(start + pieces_[at].end);
    return;
  }
}

void Merger::merge(std::string_view bytes) {
  const auto size = static_cast<std::uint32_t>(bytes.size());
  pieces_.resize(size);
  for (std::uint32_t at = 0; at < size; ++at) pieces_[at] = {.previous = at - 1, .end = at + 1};
  for (std::uint32_t at = 0; at < size; ++at) rate_pair(bytes, at);

  while (!queue_.empty()) {
    std::ranges::pop_heap(queue_, std::greater());
    const auto rank = static_cast<Rank>(queue_.back() >> 32U);
    const auto at = static_cast<std::uint32_t>(queue_.back());
    queue_.pop_back();
    Piece& piece = pieces_[at];
    if (piece.pair != rank) continue;

    Piece& absorbed = pieces_[piece.end];
    absorbed.pair = no_rank;
    piece.end = absorbed.end;
    if (piece.end < size) pieces_[piece.end].previous = at;
    rate_pair(bytes, at);
    if (at != 0) rate_pair(bytes, piece.previous);
  }
}

void Merger::rate_pair(std::string_view bytes, std::uint32_t at) {
  Piece& piece = pieces_[at];
  const bool is_last = piece.end == bytes.size();
  piece.pair = is_last ? no_rank : vocabulary_.rank_of(bytes.substr(at, pieces_[piece.end].end - at));
  if (piece.pair == no_rank) return;
  queue_.push_back(std::uint64_t{piece.pair} << 32U | at);
  std::ranges::push_heap(queue_, std::greater());
}

}  // namespace confab::bpe
