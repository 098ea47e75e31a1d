#include "bot/replay/token_gauge.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace confab::replay {
namespace {

using Row = std::array<double, Size::kinds>;
using Matrix = std::array<Row, Size::kinds>;

/// How far each rate differs between services.
constexpr Row spread_of_rates{60, 150, 4, 0.15, 0.7, 0.7, 0.5, 800, 0.1, 15};
constexpr Row usual_rates{7, 5, 4, 0, 0, 0.7, 0.27, 1000, 0, 10};
constexpr Row rates_with_tokenizer{7, 5, 4, 0, 0, 0, 1, 1000, 0, 10};

double dot(const Row& one, const Row& other) { return std::inner_product(one.begin(), one.end(), other.begin(), 0.0); }

/// The matrix is positive definite, so it needs no pivoting.
Row solve(Matrix matrix, Row right) {
  for (std::size_t pivot = 0; pivot < Size::kinds; ++pivot) {
    for (std::size_t row = 0; row < Size::kinds; ++row) {
      if (row == pivot) continue;
      const double factor = matrix[row][pivot] / matrix[pivot][pivot];
      for (std::size_t column = pivot; column < Size::kinds; ++column)
        matrix[row][column] -= factor * matrix[pivot][column];
      right[row] -= factor * right[pivot];
    }
  }
  for (std::size_t row = 0; row < Size::kinds; ++row) right[row] /= matrix[row][row];
  return right;
}

}  // namespace

TokenGauge::TokenGauge(bool is_exact) : usual_(is_exact ? rates_with_tokenizer : usual_rates), rates_(usual_) {}

void TokenGauge::learn(const Size& size, double tokens, double doubt) {
  const double weight = 1 / (doubt * doubt);
  for (std::size_t row = 0; row < Size::kinds; ++row) {
    targets_[row] += weight * size.of[row] * tokens;
    for (std::size_t column = 0; column < Size::kinds; ++column)
      products_[row][column] += weight * size.of[row] * size.of[column];
  }
  ++reports_;
}

double TokenGauge::count(const Size& size) {
  // One more report changes little once there are many.
  if (reports_ > fitted_reports_ + fitted_reports_ / 50) fit();
  return dot(rates_, size.of);
}

void TokenGauge::fit() {
  fitted_reports_ = reports_;
  // A service that counts a tenth more for what has been seen probably does so for the rest.
  Row applied{};
  std::ranges::transform(products_, applied.begin(), [this](const Row& row) { return dot(row, usual_); });
  const double scale = dot(usual_, targets_) / dot(usual_, applied);

  Matrix matrix = products_;
  Row right = targets_;
  for (std::size_t at = 0; at < Size::kinds; ++at) {
    const double pull = 1 / (spread_of_rates[at] * spread_of_rates[at]);
    matrix[at][at] += pull;
    right[at] += pull * scale * usual_[at];
  }
  while (true) {
    rates_ = solve(matrix, right);
    Row in_spreads{};
    std::ranges::transform(rates_, spread_of_rates, in_spreads.begin(), std::divides());
    in_spreads[Size::tool_bytes] = 0;
    const auto lowest = static_cast<std::size_t>(std::ranges::min_element(in_spreads) - in_spreads.begin());
    if (!(in_spreads[lowest] < 0)) return;
    for (std::size_t at = 0; at < Size::kinds; ++at) matrix[lowest][at] = matrix[at][lowest] = 0;
    matrix[lowest][lowest] = 1;
    right[lowest] = 0;
  }
}

}  // namespace confab::replay
