#include "tokenizer/vocabulary.hpp"

#include <bit>
#include <functional>

namespace confab::bpe {
namespace {

constexpr std::uint32_t rank_bits = Vocabulary::max_size;

std::size_t hash_of(std::string_view bytes) { return std::hash<std::string_view>()(bytes); }
std::uint32_t tag_of(std::size_t hash) { return static_cast<std::uint32_t>(hash) & ~rank_bits; }

}  // namespace

Vocabulary::Vocabulary(std::size_t capacity) : slots_(std::bit_ceil(2 * capacity + 1)) {
  bounds_.reserve(capacity + 1);
}

std::size_t Vocabulary::find(std::string_view bytes, std::size_t hash) const {
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t at = hash & mask;; at = (at + 1) & mask) {
    const std::uint32_t slot = slots_[at];
    if (slot == 0) return at;
    if ((slot & ~rank_bits) != tag_of(hash)) continue;
    const Rank rank = (slot & rank_bits) - 1;
    if (std::string_view(bytes_.data() + bounds_[rank], bounds_[rank + 1] - bounds_[rank]) == bytes) return at;
  }
}

bool Vocabulary::add(std::string_view token) {
  const std::size_t hash = hash_of(token);
  std::uint32_t& slot = slots_[find(token, hash)];
  if (slot != 0) return false;
  slot = tag_of(hash) | static_cast<std::uint32_t>(size() + 1);
  bytes_ += token;
  bounds_.push_back(static_cast<std::uint32_t>(bytes_.size()));
  return true;
}

Rank Vocabulary::rank_of(std::string_view bytes) const {
  const std::uint32_t slot = slots_[find(bytes, hash_of(bytes))];
  return slot == 0 ? no_rank : (slot & rank_bits) - 1;
}

}  // namespace confab::bpe
