#include "store_socket/wire.hpp"

#include <array>
#include <bit>
#include <confab/error.hpp>
#include <cstring>

namespace confab::store_socket {

void Encoder::put_number(std::uint64_t number) {
  const auto bytes = std::bit_cast<std::array<char, sizeof number>>(number);
  bytes_.append(bytes.data(), bytes.size());
}

void Encoder::put(const std::string& text) {
  put_number(text.size());
  bytes_ += text;
}

std::string_view Decoder::take(std::size_t size) {
  if (size > bytes_.size() - used_) throw Error(Errc::store_failed, "a message on the store's socket is cut short");
  return std::string_view(bytes_).substr(std::exchange(used_, used_ + size), size);
}

std::uint64_t Decoder::take_number() {
  std::uint64_t number = 0;
  std::memcpy(&number, take(sizeof number).data(), sizeof number);
  return number;
}

}  // namespace confab::store_socket
