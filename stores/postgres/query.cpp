#include "postgres/query.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace confab::stores::postgres {
namespace {

void append_int32(std::string& out, std::uint32_t number) {
  for (const unsigned shift : {24U, 16U, 8U, 0U}) out += static_cast<char>(number >> shift);
}

}  // namespace

void Array::add(std::optional<std::string_view> element) {
  ++count_;
  append_int32(elements_, element ? static_cast<std::uint32_t>(element->size()) : ~0U);
  if (element) elements_ += *element;
}

std::string Array::encode() const {
  constexpr std::uint32_t dimensions = 1;
  constexpr std::uint32_t may_have_nulls = 1;
  constexpr std::uint32_t first_index = 1;
  std::string encoded;
  for (const std::uint32_t field : {dimensions, may_have_nulls, static_cast<std::uint32_t>(type_), count_, first_index})
    append_int32(encoded, field);
  return encoded + elements_;
}

Parameter::Parameter(const Numbers& numbers)
    : value(fmt::format("{{{}}}", fmt::join(numbers, ","))), is_binary(false) {}

std::string Rows::bytes(int row, int column) const {
  return {pq().getvalue(result(), row, column), static_cast<std::size_t>(pq().getlength(result(), row, column))};
}

std::optional<std::string> Rows::first() const { return size() == 0 ? std::nullopt : std::optional(bytes(0)); }

std::uint64_t row_limit(std::size_t limit) {
  return std::min<std::uint64_t>(limit, std::numeric_limits<std::int32_t>::max());
}

}  // namespace confab::stores::postgres
