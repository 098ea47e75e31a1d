#include "log/vectors/pieces.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "base/json_writer.hpp"
#include "base/strings.hpp"

namespace confab {
namespace {

std::string_view first_piece(std::string_view text) {
  const std::string_view most = shorten(text, max_piece_bytes);
  if (most.size() == text.size()) return text;
  for (const std::string_view ending : {"\n", ". ", "。", " "}) {
    const std::size_t at = most.rfind(ending);
    if (at != std::string_view::npos && at >= most.size() / 2) return most.substr(0, at + ending.size());
  }
  return most;
}

}  // namespace

std::vector<std::string_view> pieces_of(std::string_view text) {
  std::vector<std::string_view> pieces;
  for (text = trimmed(text); !text.empty() && pieces.size() < max_pieces;) {
    const std::string_view piece = first_piece(text);
    pieces.push_back(trimmed(piece));
    text = trimmed(text.substr(piece.size()));
  }
  return pieces;
}

StoredPiece StoredPiece::of(std::size_t from, const Embedding& vector) {
  float largest = 0;
  for (const float number : vector) largest = std::max(largest, std::abs(number));
  StoredPiece piece{from};
  piece.numbers.reserve(vector.size());
  for (const float number : vector) piece.numbers += static_cast<char>(std::lround(number / largest * 127));
  return piece;
}

std::string encode_pieces(const std::string& space, std::span<const StoredPiece> pieces) {
  JsonWriter out;
  out.begin_object().field("space", space).key("pieces").begin_array();
  for (const StoredPiece& piece : pieces) out.begin_array().value(piece.from).value(base64(piece.numbers)).end_array();
  return out.end_array().end_object().take();
}

std::vector<StoredPiece> decode_pieces(std::string_view stored, const std::string& space, std::size_t size) {
  std::vector<StoredPiece> pieces;
  try {
    const Json json = Json::parse(stored);
    if (json.at("space") != space) return {};
    for (const Json& piece : json.at("pieces")) {
      std::optional<std::string> numbers = decode_base64(piece.at(1).get_ref<const std::string&>());
      if (!numbers || numbers->size() != size) return {};
      pieces.push_back({piece.at(0).get<std::size_t>(), std::move(*numbers)});
    }
  } catch (const Json::exception&) {
    // Words still find the message.
    return {};
  }
  return pieces;
}

}  // namespace confab
