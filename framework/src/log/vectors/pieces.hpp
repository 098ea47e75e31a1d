#pragma once

#include <confab/hooks.hpp>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// A message has a vector for each piece of its text, with a byte for each number. Nothing here does I/O.
namespace confab {

/// Fits the 512 tokens of the smallest models in any script.
constexpr std::size_t max_piece_bytes = 1000;
constexpr std::size_t max_pieces = 8;

/// Views of `text` that end between sentences or words where they can. None is blank.
std::vector<std::string_view> pieces_of(std::string_view text);

struct StoredPiece {
  /// Where it starts in the message's text.
  std::size_t from = 0;
  /// Signed, and scaled so that the largest is 127 or -127.
  std::string numbers;

  static StoredPiece of(std::size_t from, const Embedding& vector);
};

std::string encode_pieces(const std::string& space, std::span<const StoredPiece> pieces);
/// None unless they are of that space and size.
std::vector<StoredPiece> decode_pieces(std::string_view stored, const std::string& space, std::size_t size);

}  // namespace confab
