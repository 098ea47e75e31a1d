#pragma once

#include <confab/host.hpp>
#include <functional>
#include <optional>
#include <string>

/// What reminders and the schedule share.
namespace confab::reminders {

/// One look at what is due.
struct Round {
  /// Whether what was due then fell due while no node was firing, or has waited for over a minute.
  [[nodiscard]] bool is_late(Time due) const { return due < started || now - due > std::chrono::minutes(1); }
  /// Tells both the model and the reader, if it is late.
  void mark_if_late(Post& post, Time due, const std::string& zone) const;

  /// When this node began to fire.
  Time started;
  Time now;
};

/// Calls `fire_due` at once, at each time that it returns, when `changed` is set, and now and then besides.
Task<> keep_firing(Host& host, Signal& changed, std::function<Task<std::optional<Time>>(Round)> fire_due);

}  // namespace confab::reminders
