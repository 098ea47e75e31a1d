#pragma once

#include <confab/model.hpp>
#include <confab/options.hpp>
#include <confab/state.hpp>
#include <cstdint>
#include <string>
#include <vector>

#include "common/period.hpp"

namespace confab::spending {

/// Money is in billionths, so that reserving and releasing it leaves no rounding behind.
struct Amount {
  std::int64_t tokens = 0;
  std::int64_t money = 0;

  /// Far past any limit, and safe to add to itself.
  static constexpr std::int64_t most = 2'000'000'000'000'000'000;
  static Amount of(const Usage& usage, const Model& model);
};

/// So many tokens, or so much money, for the bot or each user in a day or a month.
struct Limit {
  bool is_money = false;
  std::int64_t size = 0;
  Period period = Period::day;
  StateScope scope = StateScope::bot;
  /// Whose calls the bot's scope counts, for people.
  std::string everyone = "the bot";

  static Option option(std::string name, std::string help);
  /// Throws `invalid_config`, also for money when one of `models` has no price.
  static Limit read(const Options& options, const std::vector<Model>& models);

  /// The part of `amount` that this limit counts.
  [[nodiscard]] std::int64_t part_of(const Amount& amount) const { return is_money ? amount.money : amount.tokens; }
  /// Such as "500 tokens" or "0.25".
  [[nodiscard]] std::string format(std::int64_t part) const;
  /// Such as "500 tokens a day for ana".
  [[nodiscard]] std::string describe(const std::string& user) const;
};

}  // namespace confab::spending
