#pragma once

#include <confab/text.hpp>
#include <optional>
#include <string>
#include <vector>

#include "transcript/record.hpp"

namespace confab {

/// What a turn's records say of why it went as it did.
struct TurnReport {
  std::uint64_t turn = 0;
  Time time;
  std::optional<std::string> id;
  std::string message;
  /// Nothing while the turn is open.
  std::optional<TurnEnd> end;
  bool rolled_back = false;
  bool is_parked = false;
  std::size_t recoveries = 0;
  /// The tools that were called, in order.
  std::vector<std::string> tools;
  /// The turn of the oldest message in its last request, or 0 if that has been erased.
  std::uint64_t oldest_turn_sent = 0;
};

/// Reads that turn, by default the last, and little else. Throws `not_found`.
Task<TurnReport> read_turn_report(Store& store, Scope conversation, std::optional<std::uint64_t> turn);

std::string as_text(const TurnReport& report);
/// Only how its last request filled the window.
std::string window_as_text(const TurnReport& report);
Json as_json(const TurnReport& report);

}  // namespace confab
