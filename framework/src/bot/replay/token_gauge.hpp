#pragma once

#include <array>
#include <cstdint>

#include "bot/replay/request_size.hpp"

namespace confab::replay {

/// Counts tokens as one model's service does, by a rate for each kind of `Size`. The rates are the least-squares fit to
/// what the service has reported, none but that for tools is negative, and those that the reports leave open stay near
/// the usual ones.
class TokenGauge {
 public:
  /// With `is_exact`, `Size::tokens` is a tokenizer's count.
  explicit TokenGauge(bool is_exact);

  /// The service counted `tokens` for `size`, give or take `doubt`. It may be the difference of two requests.
  void learn(const Size& size, double tokens, double doubt);
  [[nodiscard]] bool has_learned() const { return reports_ > 0; }
  [[nodiscard]] bool has_seen_tools() const { return products_[Size::tool_lists][Size::tool_lists] > 0; }
  [[nodiscard]] double count(const Size& size);

 private:
  using Rates = std::array<double, Size::kinds>;

  void fit();

  Rates usual_;
  Rates rates_;
  /// The normal equations.
  std::array<Rates, Size::kinds> products_{};
  Rates targets_{};
  std::uint64_t reports_ = 0;
  std::uint64_t fitted_reports_ = 0;
};

}  // namespace confab::replay
