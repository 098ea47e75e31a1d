#pragma once

#include <confab/search.hpp>
#include <confab/store.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

/// What a command and a server say to each other. Both are of one release, so nothing here has to stay the same.
///
/// The server's first frame is its release, as text. A request is a number, an `Operation` and its arguments. A reply
/// is that number, and `true` and the result, or `false` and an error's code, message and whether it is retryable.
namespace confab::store_socket {

enum class Operation : std::uint8_t {
  append,
  revision,
  read,
  read_each,
  write_state,
  read_state,
  list_state,
  list,
  erase_records,
  erase,
  scrub,
  /// Its first argument is a number that the client chose for the claim.
  claim,
  /// Takes that number, and gets no reply.
  release,
  holder,
  lagging,
  add_to_index,
  find,
  around,
  look_up,
  clear_index,
};

template <class T, class Plain>
concept Is = std::is_same_v<std::remove_const_t<T>, Plain>;

// Each names every member, so that one added to the struct stops the build until it travels too.
// clang-format off
auto members(Is<Scope> auto& value) { auto& [a, b, c] = value; return std::tie(a, b, c); }
auto members(Is<StoredRecord> auto& value) { auto& [a, b] = value; return std::tie(a, b); }
auto members(Is<StateEntry> auto& value) { auto& [a, b] = value; return std::tie(a, b); }
auto members(Is<StateWrite::Expected> auto& value) { auto& [a] = value; return std::tie(a); }
auto members(Is<StateWrite> auto& value) { auto& [a, b, c, d] = value; return std::tie(a, b, c, d); }
auto members(Is<Append> auto& value) { auto& [a, b, c, d] = value; return std::tie(a, b, c, d); }
auto members(Is<RecordRange> auto& value) { auto& [a, b, c, d] = value; return std::tie(a, b, c, d); }
auto members(Is<RecordRead> auto& value) { auto& [a, b] = value; return std::tie(a, b); }
auto members(Is<KeyRange> auto& value) { auto& [a, b, c] = value; return std::tie(a, b, c); }
auto members(Is<SearchIndex::Lag> auto& value) { auto& [a, b, c, d] = value; return std::tie(a, b, c, d); }
auto members(Is<SearchIndex::Entry> auto& value) { auto& [a, b] = value; return std::tie(a, b); }
auto members(Is<SearchIndex::Update> auto& value) { auto& [a, b, c, d, e, f] = value; return std::tie(a, b, c, d, e, f); }
auto members(Is<SearchIndex::Place> auto& value) { auto& [a, b] = value; return std::tie(a, b); }
auto members(Is<SearchIndex::Lookup> auto& value) { auto& [a, b, c, d, e] = value; return std::tie(a, b, c, d, e); }
auto members(Is<SearchIndex::Found> auto& value) { auto& [a, b] = value; return std::tie(a, b); }
// clang-format on

class Encoder {
 public:
  template <class... Values>
  Encoder& add(const Values&... values) {
    (put(values), ...);
    return *this;
  }
  std::string take() { return std::move(bytes_); }

 private:
  void put_number(std::uint64_t number);
  void put(const std::string& text);

  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class T>
  void put(const std::vector<T>& values) {
    put(values.size());
    for (const T& value : values) put(value);
  }
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_scalar_v<T>) {
      put_number(static_cast<std::uint64_t>(value));
    } else {
      std::apply([this](const auto&... each) { this->add(each...); }, members(value));
    }
  }

  std::string bytes_;
};

/// Throws `store_failed` if the bytes end too soon.
class Decoder {
 public:
  explicit Decoder(std::string bytes) : bytes_(std::move(bytes)) {}

  template <class T>
  T next() {
    T value{};
    get(value);
    return value;
  }

 private:
  std::string_view take(std::size_t size);
  std::uint64_t take_number();
  void get(std::string& text) { text = take(take_number()); }

  template <class T>
  void get(std::optional<T>& value) {
    if (next<bool>()) value = next<T>();
  }
  template <class T>
  void get(std::vector<T>& values) {
    for (std::uint64_t left = take_number(); left > 0; --left) values.push_back(next<T>());
  }
  template <class T>
  void get(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      value = static_cast<T>(take_number());
    } else {
      std::apply([this](auto&... each) { (this->get(each), ...); }, members(value));
    }
  }

  std::string bytes_;
  std::size_t used_ = 0;
};

}  // namespace confab::store_socket
