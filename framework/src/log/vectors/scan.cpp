#include "log/vectors/scan.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <queue>
#include <span>
#include <utility>

namespace confab {
namespace {

/// In whole numbers, whose sums a compiler may reorder and so make several at a time.
class WholeQuery {
 public:
  explicit WholeQuery(const Embedding& query) {
    // With 127 on the other side, the sum of 16,384 products fits 32 bits.
    constexpr float most = 1023;
    float largest = 0;
    for (const float number : query) largest = std::max(largest, std::abs(number));
    numbers_.reserve(query.size());
    for (const float number : query)
      numbers_.push_back(static_cast<std::int16_t>(std::lround(number / largest * most)));
    scale_ = largest / most;
  }

  struct Best {
    double cosine = -2;
    std::size_t from = 0;
  };

  /// Of the message whose first row is `row`, which it moves past that message.
  Best best_piece(const VectorBlock& block, std::size_t& row) const {
    Best best;
    for (const Seq message = block.rows[row].message; row < block.rows.size() && block.rows[row].message == message;
         ++row) {
      const std::span other = std::span(block.numbers).subspan(row * numbers_.size(), numbers_.size());
      std::int32_t sum = 0;
      for (std::size_t at = 0; at < other.size(); ++at) sum += numbers_[at] * other[at];
      if (const double cosine = sum * scale_ * block.rows[row].scale; cosine > best.cosine)
        best = {cosine, block.rows[row].from};
    }
    return best;
  }

 private:
  std::vector<std::int16_t> numbers_;
  double scale_ = 0;
};

struct Scanned {
  [[nodiscard]] std::optional<double> cosine_of(const Scope& conversation, Seq message) const {
    const auto one = std::ranges::lower_bound(all, conversation, {}, &ConversationVectors::conversation);
    if (one == all.end() || one->conversation != conversation || one->undone.contains(message)) return std::nullopt;
    const auto block =
        std::ranges::lower_bound(one->blocks, message, {}, [](const auto& each) { return each->rows.back().message; });
    if (block == one->blocks.end()) return std::nullopt;
    const std::vector<VectorBlock::Row>& rows = (*block)->rows;
    auto row = static_cast<std::size_t>(std::ranges::lower_bound(rows, message, {}, &VectorBlock::Row::message) -
                                        rows.begin());
    return rows[row].message == message ? std::optional(query.best_piece(**block, row).cosine) : std::nullopt;
  }

  std::vector<ConversationVectors> all;
  WholeQuery query;
};

struct Contender {
  double cosine = 0;
  /// Its place in `Scanned::all`.
  std::size_t conversation = 0;
  Seq message = 0;
  std::size_t from = 0;

  auto operator<=>(const Contender&) const = default;
};

}  // namespace

void VectorBlock::add(Seq message, const StoredPiece& piece) {
  std::int32_t squares = 0;
  for (const char byte : piece.numbers) squares += static_cast<std::int8_t>(byte) * static_cast<std::int8_t>(byte);
  if (squares == 0) return;
  rows.push_back({message, static_cast<std::uint32_t>(piece.from), 1 / std::sqrt(static_cast<float>(squares))});
  numbers.insert(numbers.end(), piece.numbers.begin(), piece.numbers.end());
}

void VectorBlock::add(const VectorBlock& later) {
  rows.reserve(rows.size() + later.rows.size());
  rows.insert(rows.end(), later.rows.begin(), later.rows.end());
  numbers.reserve(numbers.size() + later.numbers.size());
  numbers.insert(numbers.end(), later.numbers.begin(), later.numbers.end());
}

Nearness scan_vectors(std::vector<ConversationVectors> all, const Embedding& query) {
  const auto scanned = std::make_shared<const Scanned>(Scanned{std::move(all), WholeQuery(query)});
  Nearness nearness;
  std::priority_queue<Contender, std::vector<Contender>, std::greater<>> worst_first;
  double sum = 0;
  double squares = 0;
  for (std::size_t place = 0; place < scanned->all.size(); ++place) {
    const ConversationVectors& one = scanned->all[place];
    for (const auto& block : one.blocks) {
      for (std::size_t row = 0; row < block->rows.size();) {
        const Seq message = block->rows[row].message;
        const auto [cosine, from] = scanned->query.best_piece(*block, row);
        if (one.undone.contains(message)) continue;
        ++nearness.count;
        sum += cosine;
        squares += cosine * cosine;
        if (worst_first.size() == Nearness::most && cosine < worst_first.top().cosine) continue;
        worst_first.push({cosine, place, message, from});
        if (worst_first.size() > Nearness::most) worst_first.pop();
      }
    }
  }

  for (; !worst_first.empty(); worst_first.pop()) {
    const Contender& near = worst_first.top();
    nearness.nearest.push_back({scanned->all[near.conversation].conversation, near.message, near.cosine, near.from});
  }
  std::ranges::reverse(nearness.nearest);
  const auto count = static_cast<double>(std::max<std::size_t>(nearness.count, 1));
  nearness.mean = sum / count;
  nearness.deviation = std::sqrt(std::max(0.0, squares / count - nearness.mean * nearness.mean));
  nearness.cosine_of = [scanned](const Scope& conversation, Seq seq) { return scanned->cosine_of(conversation, seq); };
  return nearness;
}

}  // namespace confab
