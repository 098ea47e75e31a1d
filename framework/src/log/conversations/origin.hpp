#pragma once

#include <confab/environment.hpp>
#include <confab/state.hpp>
#include <functional>
#include <map>

namespace confab {

/// Stored records, each by its number and time. The time tells it from a later conversation's of the same id.
using Landmarks = std::map<Seq, Time>;

/// Whether none of them has been erased.
Task<bool> all_remain(Store& store, Scope conversation, Landmarks landmarks);

/// The turn or command that some work stems from. That work may outlive it, and must not bring back what has been
/// erased meanwhile, by this process or another.
struct Origin {
  /// For a command: the conversation's latest turn.
  static Task<Origin> latest(Environment& environment, Store& store, Scope conversation);

  [[nodiscard]] Task<bool> is_erased() const;
  /// Awaits `work` while no erasure can come between. Throws `cancelled` instead if the origin has been erased.
  [[nodiscard]] Task<> unless_erased(std::function<Task<>()> work) const;
  [[nodiscard]] Task<bool> write_state(std::vector<StateWrite> writes) const;
  /// Writes in that way what would be erased with a conversation or a person, and all else plainly.
  [[nodiscard]] detail::StateWriter writer() const;

  Environment* environment = nullptr;
  Store* store = nullptr;
  Scope conversation;
  /// Empty if there is nothing to erase.
  Landmarks landmarks;
  /// If set, whether its turn still holds the conversation, for which an erasure waits.
  std::function<bool()> is_running;
};

}  // namespace confab
