#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "bot/replay/report.hpp"
#include "config/config.hpp"

namespace confab::replay {

/// The turns that count. Earlier ones are still their context.
struct Selection {
  /// The person who owns the conversations.
  std::optional<std::string> user;
  std::optional<std::string> conversation;
  Time since = Time::min();
  Time until = Time::max();
};

struct Plan {
  /// Both are read with `ConfigUse::rehearsal`. The history is that of `before`.
  Config before;
  Config after;
  Selection selection;
  /// The size of a summary that the history does not have.
  std::optional<std::int64_t> summary_tokens;
  /// How many turns to keep for `Report::samples`.
  std::size_t samples = 0;
  /// Gives an empty store whose calls are cheap, and that leaves nothing behind.
  std::function<std::unique_ptr<Store>()> make_scratch;
  /// Told often of the turns done, and of about how many there are. Before that, of the conversations found, and 0.
  std::function<void(std::uint64_t done, std::uint64_t total)> on_progress;
};

/// Runs the history in `store` through both files, with the recorded replies and results. It only reads `store`, and
/// reaches no service. Throws `invalid_config` if a plugin refuses its options.
Task<Report> run(Environment& environment, Store& store, const Plan& plan);

}  // namespace confab::replay
