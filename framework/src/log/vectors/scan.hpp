#pragma once

#include <confab/hooks.hpp>
#include <cstdint>
#include <memory>
#include <vector>

#include "log/conversations/conversations.hpp"
#include "log/search/nearness.hpp"
#include "log/vectors/pieces.hpp"

/// Compares a query with every vector. Nothing here does I/O, so any thread may do it.
namespace confab {

/// Vectors of one size side by side, in order of their messages. It never changes once it is shared.
struct VectorBlock {
  struct Row {
    Seq message = 0;
    std::uint32_t from = 0;
    /// One over the vector's length.
    float scale = 0;
  };

  void add(Seq message, const StoredPiece& piece);
  void add(const VectorBlock& later);
  [[nodiscard]] std::size_t bytes() const { return rows.size() * sizeof(Row) + numbers.size(); }

  std::vector<Row> rows;
  std::vector<std::int8_t> numbers;
};

struct ConversationVectors {
  Scope conversation;
  /// In order, and none empty. A message's pieces are in one block.
  std::vector<std::shared_ptr<const VectorBlock>> blocks;
  /// Their rows do not count.
  SeqRanges undone;
};

/// `all` is in order of conversations, and its vectors have the size of `query`. The result owns all that it uses.
Nearness scan_vectors(std::vector<ConversationVectors> all, const Embedding& query);

}  // namespace confab
