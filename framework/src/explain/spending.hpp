#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "transcript/record.hpp"

namespace confab {

/// The sum of some model calls.
struct Spending {
  std::int64_t calls = 0;
  Usage usage;
  /// Of the calls whose model had a price; nothing if none had.
  std::optional<double> cost;

  Spending& add(const Spending& more);
  Spending& add(const Call& call) { return add(Spending{1, call.usage, call.cost}); }
};

/// As in "120 tokens in (100 cached), 30 out, cost 0.0004".
std::string describe(const Spending& spending);

struct SpendingKey {
  /// In UTC, as in 2026-03-01.
  std::string day;
  std::string user;
  std::string model;

  auto operator<=>(const SpendingKey&) const = default;
};

/// Adds the calls of every conversation `within` a bot or owner to `sums`, reading them all as a stream. What a fork
/// inherited is not counted again. `person` gives the name of the user that an id belongs to.
Task<> sum_spending(Store& store, Scope within, std::function<std::string(const std::string&)> person,
                    std::map<SpendingKey, Spending>& sums);

}  // namespace confab
