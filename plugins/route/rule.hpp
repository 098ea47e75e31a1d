#pragma once

#include <confab/plugin.hpp>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/limit.hpp"

namespace confab::routing {

/// An entry under `rules`. It matches when all its conditions hold.
struct Rule {
  std::string model;
  /// Such as "rule 2 (matches `prove|debug`)".
  std::string why;
  /// The conditions that need no waiting.
  std::vector<std::function<bool(const BeforeSend&)>> tests;
  std::optional<spending::Limit> spent;
  std::optional<std::string> verdict;
  /// Whether it could match otherwise later in the same turn.
  bool is_volatile = false;

  static Option option();
  /// `number` counts from 1.
  static Rule read(const Options& options, std::size_t number, const std::vector<Model>& models);

  [[nodiscard]] bool is_default() const { return tests.empty() && !spent && !verdict; }
};

}  // namespace confab::routing
