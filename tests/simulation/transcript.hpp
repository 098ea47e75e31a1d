#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "log/transcript/record.hpp"
#include "simulation/world.hpp"

namespace confab::simulation {

struct StoredTurn {
  struct Call {
    ToolCall call;
    /// Of its intents.
    std::vector<std::string> keys;
    std::vector<ToolResult> results;
  };

  Seq start = 0;
  /// The one that opened it, and then those that joined.
  std::vector<std::size_t> errands;
  std::vector<Message> replies;
  std::vector<Call> calls;
  /// Since it was opened, or last left its parking.
  std::vector<Time> recoveries;
  /// Of the last reply that was asked for.
  std::size_t misfits = 0;
  bool was_parked = false;
  bool is_parked = false;
  /// It was retracted as it failed, which frees its id.
  bool is_rolled_back = false;
  std::optional<TurnEnd> end;
  Time ended;

  [[nodiscard]] bool has(std::size_t errand) const { return std::ranges::count(errands, errand) > 0; }
  [[nodiscard]] bool is_open() const { return !end && !is_parked; }
};

/// By number. It uses none of the turn loop's readers, and fails the run for records that are out of place.
std::map<std::uint64_t, StoredTurn> turns_of(World& world, const std::vector<Record>& records);

}  // namespace confab::simulation
